"""Tasks: adding, claiming, checking and listing them."""
