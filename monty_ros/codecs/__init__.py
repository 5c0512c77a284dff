"""ROS messages to readings and percepts, and back, with no need of ROS.

A decoder takes any object that has the message's fields, from rclpy or from a bag, and raises
`MontyError` if it is malformed. An encoder returns those fields as nested dicts.
"""
