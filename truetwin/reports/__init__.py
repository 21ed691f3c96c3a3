"""The fold from events to a report, and the ways to show one."""
