export function StartWorkers() {
  return (
    <div class="halves">
      <div class="stack tight">
        <small>Start a worker for each node:</small>
        <pre class="sql">tributary worker --coordinator {location.origin} --id NODE</pre>
      </div>
      <div class="stack tight">
        <small>Or run a scenario on one machine, with a coordinator and a page of its own:</small>
        <pre class="sql">tributary run SCENARIO</pre>
      </div>
      <small>
        Both need a build with <code>--features runtime</code>. If the coordinator has a token, a
        worker needs <code>--worker-token-file</code>.
      </small>
    </div>
  );
}
