FROM python:3.11-slim
RUN useradd --create-home --uid 10001 truetwin
WORKDIR /env
COPY --chown=truetwin:truetwin capture.har truetwin-0.1.0-py3-none-any.whl truetwin.toml ./
RUN ["python3", "-m", "pip", "install", "--no-cache-dir", "./truetwin-0.1.0-py3-none-any.whl[network]"]
USER truetwin
ENV ENVIRONMENT_NAME=pets
ENV MCP_HOST=0.0.0.0
ENV MCP_PORT=18765
ENV MCP_ALLOWED_HOSTS=127.0.0.1,localhost,pets
EXPOSE 18765
CMD ["truetwin", "serve", "capture.har", "--config", "truetwin.toml", "--allow-file-parts", "--allow-https-parts"]
