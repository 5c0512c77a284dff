# A table-top SO-101 that only looks. The planner leaves room for its jaws, and for a fingertip.
urdf: so101.urdf
joints:  # every joint that moves, at its home position
  shoulder_pan: 0
  shoulder_lift: -1.0
  elbow_flex: -0.2
  wrist_flex: 1.15
  wrist_roll: 0
workspace: {centre: [0.24, 0, 0.04], radius: 0.12, height: 0.22}
camera:
  link: camera_optical_frame
  size: [0.042, 0.03, 0.022]
  min_range: 0.15
  field_of_view: 70
  measured: false  # a real arm waits for `monty calibrate hand-eye`
jaws: {link: gripper_link, size: [0.066, 0.05, 0.105]}  # closed
servos:  # as LeRobot sets them up. Zero is the middle of each joint's calibrated range
  protocol: feetech
  ids: {shoulder_pan: 1, shoulder_lift: 2, elbow_flex: 3, wrist_flex: 4, wrist_roll: 5, gripper: 6}
  full_turn: [wrist_roll]
