use: models  # what holds the object models while it runs. Their file is set in `models`
