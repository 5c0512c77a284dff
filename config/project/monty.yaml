# This project's settings. Whatever is left out has its default: `monty config` shows them all.
run:
  mode: sim  # sim, hil or hardware
  # robot: so101  # a built-in rig, or a rig's file
  # job: find mug  # with none, it explores

models:  # the memories' files
  real: memory.monty
  twin: twin.monty

# `use` names a component: one that `monty components list` shows, or module:Class in this folder.
# Its settings go beside it. The agents named here are all that there are, as are their modules.
agents:
  eye:
    use: eye
    modules:
      vision:
        use: vision
        patch_resolution: 1.0
  finger:
    use: finger
    actuator:
      speed: 1.0
    modules:
      touch:
        use: touch
        pressure_threshold: 0.1  # newtons
  ear:
    use: ear
    modules:
      sound:
        use: sound

learning:
  use: evidence

policy:
  use: curious

bodies:
  sim:
    use: twin
  hardware:
    use: hardware  # its port differs from one machine to the next, so it belongs in .env
    arm:
      use: serial

profiles:  # chosen by MONTY_ENV or --profile
  slow:
    agents.finger.actuator.speed: 0.3
