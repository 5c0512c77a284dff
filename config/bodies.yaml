# The body of each mode.
sim:
  use: twin
  seed: 0  # it turns the scene's objects, and draws the noise
hil:
  use: hil
  seed: 0
hardware:
  use: hardware
  port: ""  # the arm's serial port
  finger_port: ""
  calibration: ""  # a LeRobot calibration's file or id. If empty, the one that the servos hold
  arm:
    use: serial
