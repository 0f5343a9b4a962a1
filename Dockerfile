# One image for every controller that comes with Keelson. A Deployment chooses one by its `command`.
ARG NODE_IMAGE=node:24-slim

# The bundles are plain JavaScript, so one build serves every platform.
FROM --platform=$BUILDPLATFORM ${NODE_IMAGE} AS build
WORKDIR /src
COPY . .
RUN npm ci --ignore-scripts --no-audit --no-fund && npm run build:bin
RUN mkdir -p /out/lib/keelson /out/bin \
  && cp dist/bin/keelson-* LICENSE /out/lib/keelson/ \
  && echo '{ "type": "module" }' > /out/lib/keelson/package.json \
  && for file in dist/bin/keelson-*.js; do \
    name=$(basename "$file" .js) && ln -s "../lib/keelson/$name.js" "/out/bin/$name"; \
  done

FROM ${NODE_IMAGE}
COPY --from=build /out/ /usr/local/
# glibc would otherwise keep freed memory for each of Node's threads apart.
ENV NODE_ENV=production MALLOC_ARENA_MAX=1
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 8080 8443
ENTRYPOINT []
CMD ["keelson-bindings", "--help"]
