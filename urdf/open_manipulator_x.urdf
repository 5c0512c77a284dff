<?xml version="1.0"?>
<!-- An OpenManipulator-X in simple shapes, with an RGB-D camera above its gripper. Joints are where
     ROBOTIS's open_manipulator_description has them: zero is each servo's tick 2048. -->
<robot name="open_manipulator_x">
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>

  <link name="link1">
    <visual><origin xyz="0 0 0.018"/><geometry><box size="0.048 0.036 0.036"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.018"/><geometry><box size="0.048 0.036 0.036"/></geometry></collision>
  </link>
  <joint name="joint1" type="revolute">
    <parent link="link1"/><child link="link2"/><origin xyz="0.012 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8" upper="2.8" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="link2">
    <visual><origin xyz="0 0 0.055"/><geometry><box size="0.03 0.042 0.036"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.055"/><geometry><box size="0.03 0.042 0.036"/></geometry></collision>
  </link>
  <joint name="joint2" type="revolute">
    <parent link="link2"/><child link="link3"/><origin xyz="0 0 0.0595"/>
    <axis xyz="0 1 0"/><limit lower="-1.5" upper="1.5" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="link3">
    <visual><origin xyz="0 0 0.06"/><geometry><box size="0.028 0.044 0.12"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.06"/><geometry><box size="0.028 0.044 0.12"/></geometry></collision>
    <visual><origin xyz="0.012 0 0.128"/><geometry><box size="0.05 0.042 0.03"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.012 0 0.128"/><geometry><box size="0.05 0.042 0.03"/></geometry></collision>
  </link>
  <joint name="joint3" type="revolute">
    <parent link="link3"/><child link="link4"/><origin xyz="0.024 0 0.128"/>
    <axis xyz="0 1 0"/><limit lower="-1.5" upper="1.4" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="link4">
    <visual><origin xyz="0.068 0 0"/><geometry><box size="0.136 0.044 0.03"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.068 0 0"/><geometry><box size="0.136 0.044 0.03"/></geometry></collision>
  </link>
  <joint name="joint4" type="revolute">
    <parent link="link4"/><child link="link5"/><origin xyz="0.124 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.7" upper="1.97" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="link5">
    <visual><origin xyz="0.04 0 0.005"/><geometry><box size="0.08 0.046 0.046"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.04 0 0.005"/><geometry><box size="0.08 0.046 0.046"/></geometry></collision>
    <visual><origin xyz="0.11 0 0"/><geometry><box size="0.07 0.12 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0.11 0 0"/><geometry><box size="0.07 0.12 0.04"/></geometry></collision>
  </link>

  <joint name="camera_joint" type="fixed">
    <parent link="link5"/><child link="camera_optical_frame"/><origin xyz="0.07 0 0.06" rpy="-1.570796 0 -1.570796"/>
  </joint>
  <link name="camera_optical_frame"/>
</robot>
