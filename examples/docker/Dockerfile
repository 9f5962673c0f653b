FROM python:3-slim AS cutool
COPY cutool /usr/local/bin/

FROM cutool AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.local/share/cutool \
    cutool --locked shell -- sh -c 'cmake -B build && cmake --build build' && cutool pack build/saxpy --into dist

FROM debian:stable-slim
COPY --from=build /src/dist /app
CMD ["/app/bin/saxpy"]
