use: curious  # it senses where the leading hypotheses differ most
patience:  # the most goals of each kind that it sets to recognise one thing
  look: 6
  touch: 15
  tap: 3
