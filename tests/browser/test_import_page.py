import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.long

PHONE = {"width": 375, "height": 740}


def upload(page, name, text):
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
    page.locator("form", has=page.locator("[type=file]")).get_by_role("button").last.click()


def test_from_tasks_through_the_card_to_a_preview_and_its_questions(signed_in, machine, look):
    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    def open_the_page():
        page.goto(f"{machine.url}/tasks")
        page.get_by_role("link", name="Import a list").click()

    page = signed_in
    page.set_viewport_size(PHONE)
    open_the_page()
    look("import-card")
    click("Switch on")
    look("import-empty")
    upload(page, "Tasks.csv", "Task,Due,Owner\nCall Tom,03/04/2031,Al\nPay teh rent\nSand <b>it</b>\nOil\nWax,soonish")
    click("01/02 is the first of February")
    expect(page.get_by_role("region", name="A new list: “Tasks”")).to_contain_text("Sand <b>it</b>")
    expect(page.get_by_role("region", name="Worth knowing")).to_contain_text("ignored: Owner")
    expect(page.get_by_role("region", name="Rows that can’t be read")).to_contain_text("Line 6")
    assert machine.json("task", "list") == []
    page.reload()
    click("Import")
    expect(page.get_by_role("alert")).to_contain_text("4 added")

    open_the_page()
    upload(page, "Tasks (1).csv", "Task,Due\nCall Tim,2031-04-05\nPay the rent\nSand <b>it</b>\nVarnish")
    look("import-task-question")
    click("The same task")
    expect(page.get_by_role("region", name="Changes to “Tasks”")).to_contain_text("Pay teh rent → Pay the rent")
    look("import-preview")
    click("Import")
    expect(page.get_by_role("status")).to_contain_text("1 added, 2 changed, 0 finished. 1 shelved.")

    open_the_page()
    upload(page, "Tasks.csv", "Task\nSend the invoice")
    look("import-list-question")
    page.get_by_label("A name for the new list").fill("Work")
    click("Make it a new list")
    click("Import")
    open_the_page()
    expect(page.get_by_role("region", name="Your lists")).to_contain_text("Work 1 unfinished")
    look("import-lists")


def test_the_import_page_in_chinese(signed_in, machine, look):
    def check(name):
        assert set(re.findall("[A-Za-z]{2,}", page.locator("main").inner_text())) <= {"csv"}
        look(name)

    page = signed_in
    page.set_viewport_size(PHONE)
    machine.post("person.choose_language", machine.owner_token(), locale="zh_CN").raise_for_status()
    page.goto(f"{machine.url}/tasks")
    page.get_by_role("link", name="导入清单").click()
    page.locator("main button").last.click()
    upload(page, "家务.csv", "任务\n给奶奶打电花\n交电费\n买菜\n修门")
    page.get_by_role("button", name="导入", exact=True).click()
    page.get_by_role("link", name="导入清单").click()
    upload(page, "家务 (1).csv", "任务,截止日期,负责人\n给奶奶打电话\n交电费,明天,小王\n买菜\n,明天\n洗车")
    expect(page.get_by_role("heading", name="这是同一项任务吗？")).to_be_visible()
    check("zh-import-question")
    page.get_by_role("button", name="同一项任务", exact=True).click()
    expect(page.get_by_role("region", name="“家务”的变化")).to_contain_text("截止时间")
    check("zh-import-preview")
