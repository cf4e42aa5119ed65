# docker build -t hiddenflow .
# docker run --gpus all -v "$PWD/data:/workspace/data" -v "$PWD/outputs:/workspace/outputs" hiddenflow demo
ARG BASE=nvcr.io/nvidia/physicsnemo/physicsnemo:26.08
FROM ${BASE}

COPY . /opt/hiddenflow
# Pinning what the image has installed makes pip keep its builds of PyTorch and PhysicsNeMo, or fail.
RUN python -m pip list --format=freeze | grep -iE '^(torch|torchvision|nvidia.physicsnemo)==' > /tmp/keep.txt \
 && python -m pip install --no-cache-dir --constraint /tmp/keep.txt /opt/hiddenflow

WORKDIR /workspace
# The base image's own entry point sets up the driver's libraries, then runs its arguments. With `exec`, which some of
# its releases lack, the signal of `docker stop` reaches the fit.
RUN sed -i 's|^/opt/nvidia/nvidia_entrypoint.sh|exec &|' /opt/nvidia/physicsnemo_env.sh
ENTRYPOINT ["/opt/nvidia/physicsnemo_env.sh", "hiddenflow"]
CMD ["--help"]
