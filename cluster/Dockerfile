# The image of kuberay.yaml. From the checkout: docker build -f cluster/Dockerfile -t NAME .
FROM python:3.11-slim
# KubeRay's health probes need wget and Ray's default extras.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -r /var/lib/apt/lists
COPY pyproject.toml README.md requirements.lock /source/
COPY study /source/study
COPY search_spaces /source/search_spaces
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source 'ray[default]' \
    && echo '{}' >/root/ray_bootstrap_config.yaml
WORKDIR /studies
