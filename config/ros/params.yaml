# The nodes' parameters, at their defaults. Copy what you need into a file of your own, and give
# it as params_file:=FILE. `ros2 param describe` explains each. 1 and 1.0 are different types.
/**:
  ros__parameters:
    pressure_threshold: 0.1  # newtons; for the touch and motor nodes
    stamped_cmd_vel: true  # false for geometry_msgs/Twist
    slop: 0.02  # seconds between a frame's colour and its depth
    # fixed_frame: odom
    # colour_topic: /camera/camera/color/image_raw/compressed
    # depth_topic: /camera/camera/aligned_depth_to_color/image_raw

/**/vision:
  ros__parameters:
    patch_resolution: 1.0

/**/touch:
  ros__parameters:
    num_patches: 20
    patch_area: 0.05  # square centimetres

/**/sound:
  ros__parameters:
    num_patches: 15
    frequency_range: [20.0, 20000.0]  # Hz
    sensitivity: 0.8

/**/twin:
  ros__parameters:
    seed: 0
    speed: 20.0
    frame_rate: 5.0
