# An OpenManipulator-X that only looks. Metres, radians, seconds, newtons.
urdf: open_manipulator_x.urdf
joints: {joint1: 0, joint2: -0.8, joint3: 0.2, joint4: 1.4}  # at their home positions
workspace: {centre: [0.24, 0, 0.04], radius: 0.12, height: 0.15}
camera:
  link: camera_optical_frame
  size: [0.09, 0.025, 0.025]
  min_range: 0.15
  field_of_view: 70
  measured: false  # a real arm waits for `monty calibrate hand-eye`
servos:
  protocol: dynamixel
  ids: {joint1: 11, joint2: 12, joint3: 13, joint4: 14, gripper: 15}
  calibrated: false
