# The nodes' parameters, at their defaults. Copy what you need into a file of your own, and give
# it as params_file:=FILE. `ros2 param describe` explains each. 1 and 1.0 are different types.
# A parameter that is named as a setting, such as policy.patience.look, overrides that setting.
/**:
  ros__parameters:
    stamped_cmd_vel: true  # false for geometry_msgs/Twist
    slop: 0.02  # seconds between a frame's colour and its depth
    # fixed_frame: odom
    # colour_topic: /camera/camera/color/image_raw/compressed
    # depth_topic: /camera/camera/aligned_depth_to_color/image_raw

/**/twin:
  ros__parameters:
    speed: 20.0
    frame_rate: 5.0
