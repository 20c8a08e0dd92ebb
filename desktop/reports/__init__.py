"""Reports, previews and model summaries on the screen."""
