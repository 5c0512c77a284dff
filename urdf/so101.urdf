<?xml version="1.0"?>
<!-- A table-top SO-101 in simple shapes, with an RGB-D camera and a fingertip on its wrist.
     Joints are where TheRobotStudio's so101_new_calib.urdf has them: zero is mid-range. -->
<robot name="so101">
  <material name="shell"><color rgba="0.9 0.9 0.88 1"/></material>
  <material name="dark"><color rgba="0.15 0.15 0.17 1"/></material>
  <material name="pad"><color rgba="0.9 0.4 0.1 1"/></material>

  <link name="base_link">
    <visual><origin xyz="0.02 0 0.03"/><geometry><box size="0.09 0.09 0.06"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0.02 0 0.03"/><geometry><box size="0.09 0.09 0.06"/></geometry></collision>
  </link>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0.0388353 0 0.0624" rpy="3.141593 0 -3.141593"/>
    <axis xyz="0 0 1"/><limit lower="-1.91986" upper="1.91986" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="shoulder_link">
    <visual><origin xyz="-0.02 0 -0.034"/><geometry><box size="0.06 0.05 0.064"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.02 0 -0.034"/><geometry><box size="0.06 0.05 0.064"/></geometry></collision>
  </link>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="-0.0303992 -0.0182778 -0.0542" rpy="-1.570796 -1.570796 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.74533" upper="1.74533" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="upper_arm_link">
    <visual><origin xyz="-0.058 0 0.02"/><geometry><box size="0.135 0.026 0.056"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.058 0 0.02"/><geometry><box size="0.135 0.026 0.056"/></geometry></collision>
    <visual><origin xyz="-0.1126 -0.025 0.018"/><geometry><box size="0.026 0.028 0.04"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.1126 -0.025 0.018"/><geometry><box size="0.026 0.028 0.04"/></geometry></collision>
  </link>
  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/><child link="lower_arm_link"/><origin xyz="-0.11257 -0.028 0" rpy="0 0 1.570796"/>
    <axis xyz="0 0 1"/><limit lower="-1.69" upper="1.69" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="lower_arm_link">
    <visual><origin xyz="-0.067 0.002 0.02"/><geometry><box size="0.155 0.026 0.056"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="-0.067 0.002 0.02"/><geometry><box size="0.155 0.026 0.056"/></geometry></collision>
  </link>
  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/><child link="wrist_link"/><origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.570796"/>
    <axis xyz="0 0 1"/><limit lower="-1.65806" upper="1.65806" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="wrist_link">
    <visual><origin xyz="0 -0.026 0.02"/><geometry><box size="0.028 0.07 0.052"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.026 0.02"/><geometry><box size="0.028 0.07 0.052"/></geometry></collision>
  </link>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/><child link="gripper_link"/><origin xyz="0 -0.0611 0.0181" rpy="1.570796 0.0486795 3.141593"/>
    <axis xyz="0 0 1"/><limit lower="-2.74385" upper="2.84121" velocity="1.5" effort="1.5"/>
  </joint>
  <link name="gripper_link">
    <visual><origin xyz="0 0 -0.018"/><geometry><cylinder radius="0.016" length="0.036"/></geometry><material name="shell"/></visual>
    <collision><origin xyz="0 0 -0.018"/><geometry><cylinder radius="0.016" length="0.036"/></geometry></collision>
  </link>
  <joint name="gripper_frame_joint" type="fixed">
    <parent link="gripper_link"/><child link="gripper_frame_link"/><origin xyz="-0.0079 -0.000218121 -0.0981274" rpy="0 3.141593 0"/>
  </joint>
  <link name="gripper_frame_link"/>

  <!-- The finger stands in for the jaws. It leans 40 degrees off the roll axis, so that five
       joints can point it sideways. Its frame is at the centre of its tip, with z along it. -->
  <joint name="finger_joint" type="fixed">
    <parent link="gripper_link"/><child link="fingertip"/><origin xyz="0.0643 0 -0.1116" rpy="0 2.443461 0"/>
  </joint>
  <link name="fingertip">
    <visual><origin xyz="0 0 0"/><geometry><sphere radius="0.005"/></geometry><material name="pad"/></visual>
    <collision><origin xyz="0 0 0"/><geometry><sphere radius="0.005"/></geometry></collision>
    <visual><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.002" length="0.1"/></geometry><material name="pad"/></visual>
    <collision><origin xyz="0 0 -0.05"/><geometry><cylinder radius="0.002" length="0.1"/></geometry></collision>
  </link>

  <!-- The camera leans 65 degrees the other way, so that it sees things from the side. -->
  <joint name="camera_joint" type="fixed">
    <parent link="gripper_link"/><child link="camera_optical_frame"/><origin xyz="-0.036 0 -0.03" rpy="2.007129 0 -1.570796"/>
  </joint>
  <link name="camera_optical_frame">
    <visual><origin xyz="0 0 -0.012"/><geometry><box size="0.042 0.03 0.022"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 -0.012"/><geometry><box size="0.042 0.03 0.022"/></geometry></collision>
  </link>
</robot>
