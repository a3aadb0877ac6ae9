"""The main window, with its menus, dialogs and tours."""
