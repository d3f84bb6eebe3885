"""Google Calendar and CalDAV accounts. Their calendars are converted to iCalendar text, and then read like a feed."""
