# The last stage serves, and is the default. Build the trainer with --target train.

FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY training training
COPY models models
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir -c constraints.txt . && mkdir /opt/empty

FROM build AS build-train
RUN /opt/venv/bin/pip install --no-cache-dir -c constraints.txt ".[train,formats]"

FROM python:3.11-slim-bookworm AS train
COPY --from=build-train /opt/venv /opt/venv
COPY deploy/train-as-owner.sh /opt/train-as-owner.sh
ENV PATH=/opt/venv/bin:$PATH TABSERVE_MODELS=/models HOME=/tmp
WORKDIR /
ENTRYPOINT ["sh", "/opt/train-as-owner.sh"]

FROM python:3.11-slim-bookworm AS serve
COPY --from=build /opt/venv /opt/venv
COPY --chown=10001:10001 models /models
# A new volume for the decision log takes its owner from this folder.
COPY --from=build --chown=10001:10001 /opt/empty /decisions
ENV PATH=/opt/venv/bin:$PATH TABSERVE_MODELS=/models TABSERVE_HOST=0.0.0.0 TABSERVE_PORT=8000
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=10s \
    CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TABSERVE_PORT'])); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tabserve"]
CMD ["serve"]
