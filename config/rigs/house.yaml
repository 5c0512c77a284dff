# An SO-101 and a pan-tilt camera on a wheeled base. Metres, radians, seconds, newtons.
urdf: house.urdf
joints:  # every joint that moves, at its home position: the arm is folded within the base
  head_pan: 0
  head_tilt: 0.6
  shoulder_pan: 0
  shoulder_lift: -1.2
  elbow_flex: 0.3
  wrist_flex: -1.0
  wrist_roll: 0
workspace: {centre: [-0.02, -0.33, 0.08], radius: 0.1, height: 0.25, voxel: 0.02}
limits: {joint_speed: 3}
base: {radius: 0.19, height: 0.7}
camera: {link: camera_optical_frame, min_range: 0.15, field_of_view: 70}
finger: {link: fingertip}
microphone: {link: arm_base_link, xyz: [0.07, 0, 0.03]}
