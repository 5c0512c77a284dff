"""`python -m monty_ros` is `monty`."""

from monty_ros.cli.main import main

if __name__ == "__main__":
    main()
