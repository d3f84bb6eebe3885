"""Code that runs beside an assistant, on any machine: it supervises a program, works on tasks, or verifies them."""
