"""Real devices: servo buses, the fingertip, a camera and a microphone."""
