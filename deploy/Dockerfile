# From the repository's root: docker build --file deploy/Dockerfile --tag fieldstone:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN scripts/build && deploy/image-root build/release/fieldstone /image && mkdir /data

FROM scratch
COPY --from=build /image /
# A new volume takes its owner from here.
COPY --from=build --chown=65532:65532 /data /data
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /data
EXPOSE 7700 7701 7780 7781
ENTRYPOINT ["/usr/local/bin/fieldstone"]
CMD ["--help"]
