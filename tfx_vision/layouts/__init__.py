"""A user's folder or file to small work items. Layouts list names; workers open the pixels."""
