providers: []  # import paths of Provider classes, such as providers:Lab
