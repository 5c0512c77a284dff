#!/usr/bin/env bash
# Usage: ros-env.sh PYTHON FOLDER. Builds an environment with rclpy on top of PYTHON's packages.
# It is kept apart because the wheels restart Python at each start, to set the library path.
set -euo pipefail
python=$1 env=$(realpath -m "$2") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
hash cmake c++ || { echo "Generating messages needs cmake and a C++ compiler." >&2; exit 2; }

path() { "$1" -c "import sysconfig; print(sysconfig.get_path('$2'))"; }
"$python" -m venv "$env"
echo "import site; site.addsitedir('$(path "$python" purelib)')" \
    > "$(path "$env/bin/python" purelib)/base.pth"
"$env/bin/python" -m pip install --quiet --requirement "$(dirname "$0")/ros-wheels.txt"

# The wheels' CMake files name the include folders of the machine that built them.
numpy=$("$env/bin/python" -c "import numpy; print(numpy.get_include())")
find "$env/share" -name '*.cmake' -exec sed -i -E \
    -e "s|/opt/python/[^;\"]*/numpy/_?core/include|$numpy|g" \
    -e "s|/opt/python/[^;\"]*/include/python[0-9.]+|$(path "$python" include)|g" {} +

# generate PACKAGE [MESSAGE "FIELD, FIELD"]...
generate() {
    local name=$1 source=$work/$1
    mkdir -p "$source/msg"
    shift
    while (($#)); do
        sed 's/, /\n/g' <<< "$2" > "$source/msg/$1.msg"
        shift 2
    done
    cat > "$source/package.xml" <<END
<package format="3">
  <name>$name</name><version>0.0.0</version><description>$name</description>
  <maintainer email="maintainers@example.org">monty_ros</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
END
    cat > "$source/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.20)
project($name)
foreach(package ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(\${package} REQUIRED)
endforeach()
file(GLOB messages RELATIVE \${PROJECT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces($name \${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
END
    {
        cmake -S "$source" -B "$source/build" -DBUILD_TESTING=OFF \
            -DCMAKE_INSTALL_PREFIX="$env" -DPython3_EXECUTABLE="$env/bin/python" &&
            cmake --build "$source/build" --parallel "$(nproc)" --target install
    } > "$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
}

export PATH=$env/bin:$PATH CMAKE_PREFIX_PATH=$env AMENT_PREFIX_PATH=$env
generate tf2_msgs TFMessage "geometry_msgs/TransformStamped[] transforms"
generate audio_common_msgs \
    AudioData "uint8[] data" \
    AudioDataStamped "std_msgs/Header header, AudioData audio" \
    AudioInfo "uint8 channels, uint32 sample_rate, string sample_format, uint32 bitrate, string coding_format"
generate vision_msgs \
    BoundingBox3D "geometry_msgs/Pose center, geometry_msgs/Vector3 size" \
    ObjectHypothesis "string class_id, float64 score" \
    ObjectHypothesisWithPose "ObjectHypothesis hypothesis, geometry_msgs/PoseWithCovariance pose" \
    Detection3D "std_msgs/Header header, ObjectHypothesisWithPose[] results, BoundingBox3D bbox, string id" \
    Detection3DArray "std_msgs/Header header, Detection3D[] detections"
