"""The daemon's side of `nervous.sdk`: what a plugin is handed when it runs."""
