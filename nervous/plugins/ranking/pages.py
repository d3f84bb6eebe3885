"""Prepares the values of the plan's page, which Home shows when no other plugin draws a timeline."""

from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

from nervous.plugins.ranking.operations import ZonedPlan
from nervous.sdk.timeline import TimelineEntry, lay_out


def present_plan(plan: ZonedPlan) -> dict[str, Any]:
    return {
        "plan": plan,
        "timeline": lay_out([TimelineEntry(block) for block in plan.blocks], plan.day, ZoneInfo(plan.tz)),
        "days_ahead": (plan.day - plan.today).days,
        "next": plan.day + timedelta(days=1),
    }
