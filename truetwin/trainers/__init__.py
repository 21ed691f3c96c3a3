"""Tasks in the frameworks that train and evaluate agents. Each module needs the extra of its name."""
