import { defineConfig } from "vite";

const coordinator = process.env.TRIBUTARY_URL ?? "http://127.0.0.1:7470";

export default defineConfig({
  // The Content-Security-Policy allows nothing inline.
  build: { assetsInlineLimit: 0, chunkSizeWarningLimit: 1200, reportCompressedSize: false },
  // The Host header is kept, since the coordinator wants it to match the Origin.
  server: { proxy: { "/api": { target: coordinator, changeOrigin: false } } },
});
