ARG BASE=python:3.13-slim
# Only Home Assistant's Supervisor sets this, when it builds the app.
ARG BUILD_ARCH

FROM ${BASE} AS build
COPY pyproject.toml README.md LICENSE /source/
COPY breathwise /source/breathwise
RUN python3 -m venv /opt/breathwise \
    && /opt/breathwise/bin/pip install --no-cache-dir '/source[train,dashboard,esphome]'

FROM ${BASE} AS image
COPY --from=build /opt/breathwise /opt/breathwise
# Retraining keeps its compiled code in the user's home.
RUN useradd --uid 1000 --create-home --groups dialout breathwise \
    && install --directory --owner breathwise --group breathwise --mode 700 /data
ENV PATH=/opt/breathwise/bin:$PATH \
    OPENBLAS_NUM_THREADS=1 \
    BREATHWISE_DATA_DIR=/data \
    BREATHWISE_RETRAIN_AT=03:00 \
    BREATHWISE_ALIVE_FILE=/dev/shm/breathwise-alive
VOLUME /data
HEALTHCHECK --interval=20s --start-period=60s CMD test -n "$(find "$BREATHWISE_ALIVE_FILE" -mmin -1)"
USER 1000
ENTRYPOINT ["breathwise"]
CMD ["run"]

# The Supervisor's options and folder are root's. The app reads them, and then gives up root.
FROM image AS image-as-app
USER root
CMD ["app", "--user", "breathwise"]

FROM image${BUILD_ARCH:+-as-app}
