# Readers of recordings. Those that a project adds are asked first.
bop:
  use: bop
bag:
  use: bag
