# A table-top SO-101 that only looks. The planner still leaves room for a fingertip.
urdf: so101.urdf
joints:  # every joint that moves, at its home position
  shoulder_pan: 0
  shoulder_lift: -1.0
  elbow_flex: -0.2
  wrist_flex: 1.15
  wrist_roll: 0
workspace: {centre: [0.24, 0, 0.04], radius: 0.12, height: 0.22}
camera: {link: camera_optical_frame, min_range: 0.15, field_of_view: 70}
servos:  # as LeRobot sets them up. Zero is the middle of each joint's calibrated range
  protocol: feetech
  ids: {shoulder_pan: 1, shoulder_lift: 2, elbow_flex: 3, wrist_flex: 4, wrist_roll: 5, gripper: 6}
  full_turn: [wrist_roll]
