// Generated from the OpenAPI document by `npm run types`. Do not edit.

export interface paths {
  "/api/v1/apply": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /**
     * Makes the topology and the queries match a scenario, by query name, whole or not at all.
     * @description The body is as for `PUT /topology`, or a file that has only `queries`.
     */
    post: operations["apply"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/apply/dry-run": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Says what applying a scenario would do, and changes nothing. */
    post: operations["try_applying"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/comparisons": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Makes a dry run under each policy or strategy, all on the same state. */
    post: operations["compare"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/events": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /**
     * Sends the event `change` at once, and after every write and every change in the state of a
     *     worker or an execution. A burst may give only one, and figures alone give none. A comment comes every
     *     two seconds, and the event `end`, without data, when the coordinator shuts down.
     */
    get: operations["events"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/health": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** Says that the coordinator answers. It needs no token. */
    get: operations["health"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/placements": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /**
     * Places a query on what the running ones leave free, and reserves nothing.
     * @description Without a query, it places the plain aggregation tree.
     */
    post: operations["dry_run"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/placements/{id}": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** A running query's placement, or a recent dry run. */
    get: operations["get_placement"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/placements/{id}/map": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** What a viewport shows of a placement: the density of nodes, and the busiest nodes and links. */
    get: operations["get_map"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/placements/{id}/plan": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The whole plan, as the command line writes it. */
    get: operations["download_plan"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/policies": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The policies, the rule catalog and the strategies. */
    get: operations["list_policies"];
    put?: never;
    /** Composes a policy from rules. Its name must be new, and so must its rules or what their order decides. */
    post: operations["add_policy"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/policies/{name}": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    /** Replaces one of your policies, also under another name. While a query has it, only its description may change. */
    put: operations["replace_policy"];
    post?: never;
    /** Deletes one of your policies, unless a query has it. */
    delete: operations["delete_policy"];
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/queries": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** Every query that runs or waits. */
    get: operations["list_queries"];
    put?: never;
    /** Places a query and reserves what it takes. It moves no other, and is refused if it does not fit. */
    post: operations["submit_query"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/queries/{id}": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** One query. */
    get: operations["get_query"];
    /** Replaces a query. It keeps its id, its open windows and what its sink has written, and stays as it is if the new one is refused. */
    put: operations["edit_query"];
    post?: never;
    /** Stops a query and frees what it took. Waiting queries that now fit resume. */
    delete: operations["stop_query"];
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/queries/{id}/execution": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** What the workers make of a query: its latest results, and its figures beside the plan's. */
    get: operations["get_execution"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/queries/{id}/improve": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Moves a query, with its group, to a fresh placement if that is faster. Otherwise it stays as it is. */
    post: operations["improve_query"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/queries/{id}/results": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** A page of the last 50,000 rows of a query, also of one that was stopped lately. */
    get: operations["get_results"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/query-plans": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Checks a query, and returns its logical operators. It places nothing. */
    post: operations["parse_query"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/ready": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The same, but a standby answers with 503, as a load balancer needs it. It needs no token. */
    get: operations["ready"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The topology, and what running queries have reserved of it. */
    get: operations["get_topology"];
    /**
     * Replaces the topology, and carries the queries over to it.
     * @description A body that is not a JSON object with `text` is taken for the topology's file itself.
     */
    put: operations["put_topology"];
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/changes": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /**
     * Applies a batch of changes, whole or not at all, and repairs the queries that it touches.
     * @description The body is a list of the command line's changes, or JSON Lines of them.
     */
    post: operations["change_topology"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/dry-run": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Says how a topology would be read and what would become of the queries, and changes nothing. */
    post: operations["try_topology"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/failures": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Takes a node out of service, or brings it back, and repairs the queries that this touches. */
    post: operations["set_failure"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/file": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The topology with all changes so far, and with the nodes that have failed. */
    get: operations["download_topology"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/measurements": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The latest coordinates, latencies, source rates and selectivities. They outlast a restart. */
    get: operations["get_measurements"];
    put?: never;
    /** Makes the measured latencies and source rates the topology's own, and repairs what that breaks. */
    post: operations["adopt_measurements"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/measurements/dry-run": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    get?: never;
    put?: never;
    /** Says what adopting the measurements would change, and changes nothing. */
    post: operations["try_adopting"];
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/node": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** One node with its load, its operators, and why each is there. */
    get: operations["get_node"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/topology/nodes": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** A page of nodes, for a topology of any size. */
    get: operations["list_nodes"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/api/v1/workers": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** Every node that has or had a worker, with what it measures beside what the plans predict. */
    get: operations["list_workers"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
  "/metrics": {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    /** The coordinator's own figures, for Prometheus. */
    get: operations["metrics"];
    put?: never;
    post?: never;
    delete?: never;
    options?: never;
    head?: never;
    patch?: never;
    trace?: never;
  };
}
export type webhooks = Record<string, never>;
export interface components {
  schemas: {
    /**
     * @description Later releases may add more.
     * @enum {string}
     */
    Action: "created" | "changed" | "unchanged" | "stopped" | "not-in-file";
    /** @description The figures that adopting the measurements would replace. */
    Adoption: {
      /** @description In milliseconds, by sender and receiver. */
      latencies: components["schemas"]["Difference"][];
      queries: components["schemas"]["Effects"];
      /** @description In rows per second, by stream and source. */
      rates: components["schemas"]["Difference"][];
      warnings: string[];
    };
    /** @description How the coordinator was made to match a file. */
    Applied: {
      /** @description Those that the file lacks, those that it has, and then the new ones. */
      queries: components["schemas"]["AppliedQuery"][];
      topology: components["schemas"]["Action"] | null;
      /** @description What to know about the file and the plans. */
      warnings: string[];
    };
    /** @description What has become of one query. */
    AppliedQuery: {
      /** @description What was done. */
      action: components["schemas"]["Action"];
      /**
       * Format: int64
       * @description In a dry run, that of a new query is not reserved.
       */
      id: number;
      /** @description The keys of its request that have changed. */
      keys: string[];
      /** @description By which it is matched. */
      name: string;
    };
    /** @description What a fresh placement would give. For a member of a group, it is that of the whole group. */
    Better: {
      /**
       * Format: double
       * @description By how much that is lower than now.
       */
      gain_ms: number;
      /**
       * Format: double
       * @description Its mean latency.
       */
      mean_ms: number;
    };
    /**
     * @description Who chose an operator's node: the user, the planner or the route.
     * @enum {string}
     */
    Binding: "pinned" | "unpinned" | "forward";
    /** @description What a write to the topology did. */
    Changed: {
      /** @description The ids of those that are known by now to have a `better` placement. */
      improvable: number[];
      /** @description The queries that were repaired, have to wait now, or resumed. */
      queries: components["schemas"]["Query"][];
      /** Format: double */
      seconds: number;
      /** Format: int64 */
      topology_revision: number;
      warnings: string[];
    };
    /**
     * @description The kind of an error. Later releases may add more.
     * @enum {string}
     */
    Code:
      | "bad-request"
      | "unauthorized"
      | "forbidden"
      | "not-found"
      | "method-not-allowed"
      | "timeout"
      | "conflict"
      | "no-topology"
      | "no-placement"
      | "too-large"
      | "bad-query"
      | "bad-input"
      | "busy"
      | "internal"
      | "standby";
    Column: {
      name: string;
      type: string;
    };
    Comparison: {
      entries: components["schemas"]["ComparisonEntry"][];
    };
    /** @description One dry run, under the keys of `tributary compare --json`. */
    ComparisonEntry: {
      /** @description The paths in `metrics` on which no valid entry is better, and some are worse. */
      best: string[];
      metrics: components["schemas"]["Metrics"] | null;
      /** @description The policy or strategy. */
      name: string;
      /** @description What else to know. */
      notes: string[];
      /** @description The id of its placement. */
      placement: string | null;
      /** @description Why there is no placement. */
      reason: string | null;
      /**
       * Format: double
       * @description How long it took to make the placement and judge it.
       */
      seconds: number | null;
      status: components["schemas"]["ComparisonStatus"];
      violations: components["schemas"]["Violation"][];
    };
    ComparisonRequest: {
      /** @description Its own strategy does not count. */
      request: components["schemas"]["PlanRequest"];
      /** @description By default every policy, or for a tree the usual strategies. */
      strategies?: string[] | null;
    };
    /**
     * @description A refused strategy found no valid placement, and a skipped one does not suit the request.
     * @enum {string}
     */
    ComparisonStatus: "valid" | "breaks-limits" | "refused" | "skipped";
    /** @description A Vivaldi coordinate. The distance of two, with both heights, estimates their one-way latency. */
    Coordinate: {
      /**
       * Format: double
       * @description The recent relative error of its estimates.
       */
      error: number;
      /** Format: double */
      height_ms: number;
      /** Format: double */
      x_ms: number;
      /** Format: double */
      y_ms: number;
    };
    /**
     * @description Of several coordinators on one catalog, one leads. One with a catalog of its own always does.
     * @enum {string}
     */
    CoordinatorRole: "leader" | "standby";
    /** @description One attempt to put a plan on the workers. */
    Deployment: {
      /**
       * Format: int64
       * @description When it began, in milliseconds since 1970.
       */
      at_ms: number;
      cause: string;
      /** Format: int64 */
      epoch: number;
      /** @description Why it was rolled back. */
      reason: string | null;
      state: components["schemas"]["DeploymentState"];
      /**
       * Format: int64
       * @description Until it started or was rolled back.
       */
      took_ms: number | null;
    };
    /** @enum {string} */
    DeploymentState: "preparing" | "started" | "rolled-back";
    Difference: {
      /** Format: double */
      after: number;
      /** Format: double */
      before: number;
      of: string[];
    };
    /** @description The names of the submitted queries that it would touch. */
    Effects: {
      /** @description Those that would get another plan. */
      repaired: string[];
      /** @description Those that would have none. */
      waiting: string[];
    };
    /** @description The body of every answer whose status is 400 or above. */
    ErrorBody: {
      error: components["schemas"]["Problem"];
    };
    /** @description A request that can be sent as it is. */
    Example: {
      /** @description Whether each child of a tree's aggregator has a second parent. */
      backup: boolean | null;
      /** @description A node's two parents differ in this column. */
      failure_domain: string | null;
      /** @description Between nodes that differ in this column, only what is merged from two or more sources may travel. */
      keep_raw_within: string | null;
      /**
       * Format: double
       * @description The largest share of the sources that one aggregator may have behind it.
       */
      max_share: number | null;
      name: string;
      objective: components["schemas"]["Objective"] | null;
      on_missing: components["schemas"]["OnMissing"] | null;
      pins: {
        [key: string]: string;
      };
      query: string;
      /**
       * Format: double
       * @description For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
       */
      row_bytes: number | null;
      /** Format: double */
      selectivity: number | null;
      strategy: string | null;
      /**
       * Format: double
       * @description The mean latency that another objective may add; 1% of the mean direct latency by default.
       */
      within_ms: number | null;
    };
    /** @description How a query's execution stands. */
    Execution: {
      /**
       * Format: int64
       * @description The newest epoch that runs, in whatever state; of a finished query, its last.
       */
      epoch: number | null;
      /** @description The first 20 nodes of its plan that have no live worker. */
      lacking_workers: string[];
      /** @description The node whose worker reported the failure. */
      node: string | null;
      /** @description What it waits for, or why it has failed. */
      reason: string | null;
      state: components["schemas"]["ExecutionState"];
    };
    /** @description A query's results and figures. Those of a finished query stay as they were at its end. */
    ExecutionDetail: {
      /** @description The last 20. */
      deployments: components["schemas"]["Deployment"][];
      execution: components["schemas"]["Execution"];
      /**
       * Format: int64
       * @description As the query's. Its `links` and `repairs` are then those of the whole group, and so are the counts of what it shares.
       */
      group: number | null;
      /** @description Whether its results come of windows. Only those can say which sources they miss. */
      has_windows: boolean;
      held_back: components["schemas"]["HeldBack"] | null;
      /**
       * Format: int64
       * @description How far the lowest watermark of its live or paced sources is behind the clock.
       */
      lag_ms: number | null;
      latency: components["schemas"]["ResultLatency"];
      /** @description Those of the plan, and any other that has carried something. */
      links: components["schemas"]["LinkFigures"][];
      /** @description The last 200. */
      notices: components["schemas"]["Notice"][];
      /** @description Those of the newest epoch. */
      operators: components["schemas"]["OperatorFigures"][];
      /** @description The last 100. */
      repairs: components["schemas"]["Repair"][];
      results: components["schemas"]["Results"];
      sources: components["schemas"]["SourceFigures"][];
      /** @description Why it writes nothing, if it should and does not. */
      stuck: string | null;
    };
    /**
     * @description Later releases may add states.
     * @enum {string}
     */
    ExecutionState: "no-workers" | "deploying" | "running" | "finished" | "failed";
    Failure: {
      /** @description False brings it back, with its links and streams. */
      failed: boolean;
      /** @example tower */
      node: string;
    };
    /**
     * @description The single failures of an inner node or a link, and which of them would lose a result.
     *
     *     A node is inner to a query if it has neither one of its sources nor its sink. The links of a
     *     network of coordinates or measurements do not fail.
     */
    Failures: {
      /** @description How many links some query cannot do without. */
      fatal_link_count: number;
      /** @description The ends of the first hundred such links. */
      fatal_links: string[][];
      /** @description How many nodes some query cannot do without. */
      fatal_node_count: number;
      /** @description The ids of the first hundred such nodes. */
      fatal_nodes: string[];
      /** @description How many there can be, whether the plan uses the node or link or not. */
      possible: number;
      /**
       * Format: double
       * @description The share of those after which every query still gets its whole result; 1 if there is none.
       */
      survived_share: number;
    };
    /**
     * @description The files that the command line's `--out` writes.
     * @enum {string}
     */
    FileFormat: "json" | "dot" | "svg" | "csv" | "html";
    /** @description Windows that were written, or found empty, without all rows of a source. */
    Gap: {
      /**
       * Format: int64
       * @description The end of the first such window, in event time.
       */
      first_end_ms: number;
      /** Format: int64 */
      last_end_ms: number;
      source: string;
    };
    Health: {
      needs_token: boolean;
      placements_in_progress: number;
      role: components["schemas"]["CoordinatorRole"];
      /** @description Whether it starts the workers that queries lack, as under `demo` and `run`. */
      starts_workers: boolean;
      /** @description Always `ok`. */
      status: string;
      version: string;
    };
    /** @description A source whose watermark is behind the others', or a link of the plan that does not answer. */
    HeldBack: {
      /** @description The source's node, or the link's sender. */
      node: string;
      reason: string;
      /** @description The source's name. Null for a link. */
      source: string | null;
    };
    /** @description Sources by their latency. Bin i holds those from i to i + 1 times `bin_ms`. */
    Histogram: {
      /** Format: double */
      bin_ms: number;
      counts: number[];
    };
    HostedOperator: {
      operator: components["schemas"]["Operator"];
      /**
       * Format: int64
       * @description The id of the running query; null in a dry run.
       */
      query_id: number | null;
      query_name: string;
    };
    Improvement: {
      /**
       * Format: double
       * @description The least by which the mean latency must fall; 0 by default.
       */
      min_gain_ms?: number | null;
    };
    /**
     * @description A distribution of latencies over the sources, in milliseconds.
     *
     *     Percentiles interpolate linearly between ranks.
     */
    Latencies: {
      /**
       * Format: double
       * @description The maximum.
       */
      max: number;
      /**
       * Format: double
       * @description The mean.
       */
      mean: number;
      /**
       * Format: double
       * @description The median.
       */
      p50: number;
      /**
       * Format: double
       * @description The 90th percentile.
       */
      p90: number;
      /**
       * Format: double
       * @description The 99th percentile.
       */
      p99: number;
    };
    Link: {
      /** Format: double */
      bandwidth_mbps: number | null;
      from: string;
      /** Format: double */
      latency_ms: number;
      to: string;
      /** Format: double */
      used_mbps: number;
    };
    /** @description What has gone from one node to another, over all epochs and workers. */
    LinkFigures: {
      /** Format: int64 */
      bytes: number;
      /** Format: double */
      bytes_per_s: number | null;
      from: string;
      /** Format: int64 */
      messages: number;
      /** Format: double */
      predicted_bytes_per_s: number | null;
      /**
       * Format: double
       * @description Null if the plan does not use the link any more.
       */
      predicted_rate: number | null;
      /**
       * Format: double
       * @description Rows per second.
       */
      rate: number | null;
      /**
       * Format: int64
       * @description Rows or partial aggregates.
       */
      rows: number;
      to: string;
    };
    LookupTable: {
      name: string;
      schema: components["schemas"]["Column"][];
    };
    /** @description A placement at a level of detail. */
    Map: {
      /** @description x0, y0, x1 and y1 of all nodes. */
      bounds: number[];
      cells_per_side: number;
      /** @description Whether `nodes` has every node in view. */
      complete: boolean;
      /** @description Column, row, nodes and their mean latency for each cell that has any, unless `complete`. */
      density: number[][];
      /** @description Whether the nodes have no positions, and lie in rings by their hops from the sink. */
      is_schematic: boolean;
      /** @description The sender's x and y, the receiver's, and the load. An end of each is in view. */
      links: number[][];
      /** @description The sink, those that carry the most sources, and the busiest of each part of the view. */
      nodes: components["schemas"]["MapNode"][];
      nodes_in_view: number;
      view: number[];
    };
    MapNode: {
      /** Format: double */
      capacity: number | null;
      id: string;
      /** Format: double */
      latency_ms: number;
      /** Format: double */
      load: number;
      role: components["schemas"]["Role"];
      /** Format: double */
      x: number;
      /** Format: double */
      y: number;
    };
    /** @description The latest of each figure that workers have measured. */
    Measurements: {
      /** @description By node. */
      coordinates: {
        [key: string]: components["schemas"]["Coordinate"];
      };
      /** @description By sender and receiver: half the round trip. */
      latencies_ms: {
        [key: string]: {
          [key: string]: number;
        };
      };
      /** @description By stream and source: rows per second. */
      rates: {
        [key: string]: {
          [key: string]: number;
        };
      };
      /** @description By query and step: the rows that a filter or a join emits for each that it reads. */
      selectivities: {
        [key: string]: {
          [key: string]: number;
        };
      };
    };
    /** @description What a placement is worth on the whole topology. A figure that does not apply is null. */
    Metrics: {
      aggregators: number;
      /**
       * Format: double
       * @description For a month, if the nodes have prices.
       */
      cost: number | null;
      delta_ms: components["schemas"]["Latencies"];
      /** Format: int32 */
      depth: number;
      direct_ms: components["schemas"]["Latencies"];
      /** Format: double */
      energy_mw: number | null;
      estimated_links: number;
      failures: components["schemas"]["Failures"] | null;
      forwarders: number | null;
      latency_ms: components["schemas"]["Latencies"];
      links_between_sites: number | null;
      /**
       * Format: double
       * @description Load times latency, summed over the links.
       */
      network_use: number;
      nodes: number;
      nodes_used: number | null;
      operators: number | null;
      overloaded: number | null;
      /**
       * Format: double
       * @description Null if a node of capacity 0 receives anything.
       */
      peak_utilisation: number | null;
      /**
       * Format: double
       * @description The load that goes between sites without having been merged from two sources.
       */
      raw_between_sites: number;
      /** Format: double */
      sink_load: number;
      slots_used: number | null;
      sources: number;
      split_streams: number | null;
      /**
       * Format: double
       * @description Also null if no used link has a bandwidth.
       */
      throughput_headroom: number | null;
      /** Format: double */
      traffic: number;
      /** Format: double */
      traffic_bytes_per_s: number | null;
      worst_failure: components["schemas"]["WorstFailure"] | null;
    };
    /** @description An operator that came, went or moved. */
    Move: {
      from: string | null;
      kind: string;
      step: number;
      to: string | null;
    };
    /** @description What a repair did to the operators that take a slot. Each list has at most 1,000. */
    Moves: {
      added: components["schemas"]["Move"][];
      kept_count: number;
      moved: components["schemas"]["Move"][];
      removed: components["schemas"]["Move"][];
      /** @description Sources whose stream crosses other nodes than before. */
      rerouted_count: number;
    };
    /**
     * @description Where latencies come from.
     * @enum {string}
     */
    NetworkKind: "links" | "coordinates" | "matrix";
    /** @description A policy file in JSON. */
    NewPolicy: {
      /**
       * @description Of two that pull apart, the earlier wins.
       * @example [
       *       "replicate",
       *       "aggregation-tree"
       *     ]
       */
      assignment: string[];
      /** @description Whether each child of a tree's aggregator has a second parent. */
      backup?: boolean | null;
      description?: string | null;
      /** @description A node's two parents differ in this column. */
      failure_domain?: string | null;
      /**
       * Format: int32
       * @description 1 or 2, if it is given.
       */
      format?: number | null;
      /** @description Between nodes that differ in this column, only what is merged from two or more sources may travel. */
      keep_raw_within?: string | null;
      /**
       * Format: double
       * @description The largest share of the sources that one aggregator may have behind it.
       */
      max_share?: number | null;
      /** @example wide-tree */
      name: string;
      objective?: components["schemas"]["Objective"] | null;
      /**
       * @description One path rule.
       * @example [
       *       "widest"
       *     ]
       */
      paths: string[];
      /**
       * Format: double
       * @description For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
       */
      row_bytes?: number | null;
      /**
       * Format: double
       * @description The mean latency that another objective may add; 1% of the mean direct latency by default.
       */
      within_ms?: number | null;
    };
    /** @description A limit that is null is unlimited. */
    Node: {
      /** Format: double */
      capacity: number | null;
      failed: boolean;
      id: string;
      /** Format: double */
      load: number;
      /** Format: int32 */
      slots: number | null;
      /** Format: int32 */
      slots_used: number;
      tier: string | null;
      /** Format: double */
      weight: number;
      /**
       * Format: double
       * @description The first coordinate, or the longitude.
       */
      x: number;
      /** Format: double */
      y: number;
    };
    /** @description A node with what it does. */
    NodeDetail: {
      /** @description The first 100 that leave it, and as many that reach it. */
      links: components["schemas"]["Link"][];
      more_operators: number;
      node: components["schemas"]["Node"];
      /** @description The first 500. */
      operators: components["schemas"]["HostedOperator"][];
      /** @description In that placement, itself and its way to the sink, for up to 200 hops. Of several ways, one. */
      route: components["schemas"]["Waypoint"][];
      tree: components["schemas"]["TreeNode"] | null;
    };
    /** @enum {string} */
    NodeOrder: "id" | "tier" | "slots_used" | "load" | "capacity";
    /** @description Some of the nodes that match a search. */
    NodePage: {
      node_count: number;
      nodes: components["schemas"]["Node"][];
    };
    /** @description Something that a worker has to say, as about a malformed row. */
    Notice: {
      /**
       * Format: int64
       * @description When it came, in milliseconds since 1970.
       */
      at_ms: number | null;
      node: string;
      /**
       * Format: int64
       * @description From 1, in the order in which they came.
       */
      number: number;
      text: string;
    };
    /** @description A result with its place in the history. */
    NumberedRow: {
      /** @description As text, cut short after 1,000 characters. NULL is null. */
      cells: (string | null)[];
      /** @description The sources that its window misses. */
      missing: string[];
      /**
       * Format: int64
       * @description From 0. Rows that came too fast to be kept leave a gap.
       */
      number: number;
      /**
       * Format: int64
       * @description Its window's end in event time, or without a window when it was written.
       */
      time_ms: number | null;
    };
    /**
     * @description What a tree or a plan has least of.
     * @enum {string}
     */
    Objective: "latency" | "network" | "aggregators" | "cost";
    /**
     * @description Under `proceed`, the default, windows come on time and say what they miss. Under `wait` they wait.
     *     Under `revise` they come on time, and again with a higher `_revision` when the source is back.
     * @enum {string}
     */
    OnMissing: "proceed" | "wait" | "revise";
    /** @description One instance of a step. */
    Operator: {
      binding: components["schemas"]["Binding"];
      /**
       * Format: int32
       * @description 1 in the redundant copy, else 0.
       */
      copy: number;
      id: number;
      inputs: number[];
      /** @description As in a plan's JSON. */
      kind: string;
      node: string;
      /** Format: double */
      rate: number;
      /** Format: int32 */
      replica: number;
      /**
       * Format: double
       * @description If its step is split into parts, the share of the keys or the rows that it takes.
       */
      share: number | null;
      /** Format: int32 */
      step: number;
      text: string;
      why: components["schemas"]["Why"];
    };
    /** @description One operator in one epoch. Rates are rows per second. */
    OperatorFigures: {
      /**
       * Format: int32
       * @description Its number in the plan.
       */
      id: number;
      kind: string;
      node: string;
      /** Format: double */
      predicted_rate_in: number | null;
      /** Format: double */
      predicted_rate_out: number | null;
      /** Format: double */
      predicted_selectivity: number | null;
      /** Format: double */
      rate_in: number | null;
      /** Format: double */
      rate_out: number | null;
      /** Format: int64 */
      rows_in: number;
      /** Format: int64 */
      rows_out: number;
      /**
       * Format: double
       * @description The rows that it emits for each that it reads.
       */
      selectivity: number | null;
      /** Format: int32 */
      step: number;
    };
    /** @enum {string} */
    Phase: "paths" | "assignment";
    /** @description Where everything runs. A tree has no operators here; its map and its file show it. */
    Placement: {
      histogram: components["schemas"]["Histogram"];
      id: string;
      kind: components["schemas"]["PlacementKind"];
      metrics: components["schemas"]["Metrics"];
      more_operators: number;
      /** @description Of a tree that was asked for `from` another, how many nodes got another parent. */
      moved_count: number | null;
      /** @description The first 2,000, each after its inputs. */
      operators: components["schemas"]["Operator"][];
      query_plan: components["schemas"]["QueryPlan"] | null;
      /** @description Those of the first 200 sources. */
      routes: components["schemas"]["Route"][];
      /**
       * Format: double
       * @description How long planning took.
       */
      seconds: number;
      strategy: string;
      /**
       * Format: int64
       * @description That of the topology which it was judged on.
       */
      topology_revision: number;
      /** @description Only the baselines that ignore limits can break one. */
      valid: boolean;
      violations: components["schemas"]["Violation"][];
      warnings: string[];
    };
    /** @enum {string} */
    PlacementKind: "query" | "tree";
    /** @description A query, and how to place it. */
    PlanRequest: {
      /** @description Whether each child of a tree's aggregator has a second parent. */
      backup?: boolean | null;
      /** @description A node's two parents differ in this column. */
      failure_domain?: string | null;
      /** @description For a tree: the id of an earlier one, which is then repaired, so that few nodes move. */
      from?: string | null;
      /** @description Between nodes that differ in this column, only what is merged from two or more sources may travel. */
      keep_raw_within?: string | null;
      limits?: components["schemas"]["TreeLimits"] | null;
      /**
       * Format: double
       * @description The largest share of the sources that one aggregator may have behind it.
       */
      max_share?: number | null;
      /** @description What messages and plans call the query. */
      name?: string | null;
      objective?: components["schemas"]["Objective"] | null;
      on_missing?: components["schemas"]["OnMissing"] | null;
      /** @description From a kind of operator or a step's number to a node or `tier:NAME`. */
      pins?: {
        [key: string]: string;
      } | null;
      /**
       * @description One query in SQL. Without it, a dry run places the plain aggregation tree.
       * @example SELECT * FROM trips WHERE finished
       */
      query?: string | null;
      /**
       * Format: double
       * @description For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
       */
      row_bytes?: number | null;
      /**
       * Format: int64
       * @description Seeds every random choice; 0 by default.
       */
      seed?: number | null;
      /**
       * Format: double
       * @description The share of rows that each filter passes; 0.5 by default.
       */
      selectivity?: number | null;
      /** @description The node or sink that gets the result, whatever `INTO` says. */
      sink?: string | null;
      /**
       * @description A policy or a strategy. The default is `hierarchical`, or `wedge` for a tree.
       * @example low-latency
       */
      strategy?: string | null;
      /** @description What builds a policy's aggregation trees: `wedge`, which is the default, or `nemo-sgd`. */
      tree_strategy?: string | null;
      /**
       * Format: double
       * @description The mean latency that another objective may add; 1% of the mean direct latency by default.
       */
      within_ms?: number | null;
    };
    /** @description All that `strategy` can name, and what a policy can be composed of. */
    Policies: {
      policies: components["schemas"]["Policy"][];
      rules: components["schemas"]["Rule"][];
      strategies: components["schemas"]["Strategy"][];
    };
    Policy: {
      assignment: string[];
      /** @description Whether each child of a tree's aggregator has a second parent. */
      backup: boolean | null;
      built_in: boolean;
      description: string;
      /** @description A node's two parents differ in this column. */
      failure_domain: string | null;
      /** @description Between nodes that differ in this column, only what is merged from two or more sources may travel. */
      keep_raw_within: string | null;
      /**
       * Format: double
       * @description The largest share of the sources that one aggregator may have behind it.
       */
      max_share: number | null;
      name: string;
      objective: components["schemas"]["Objective"] | null;
      paths: string[];
      /**
       * Format: double
       * @description For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
       */
      row_bytes: number | null;
      /**
       * Format: double
       * @description The mean latency that another objective may add; 1% of the mean direct latency by default.
       */
      within_ms: number | null;
    };
    /** @description Why something cannot be done. */
    Problem: {
      code: components["schemas"]["Code"];
      /** @description The cause, for a person. Its wording may change. */
      message: string;
      refusal: components["schemas"]["Refusal"] | null;
      span: components["schemas"]["Span"] | null;
    };
    Queries: {
      /** @description By id. */
      queries: components["schemas"]["Query"][];
      /** @description The last 20 that were stopped within an hour, the latest last. */
      stopped: components["schemas"]["StoppedQuery"][];
    };
    /** @description A submitted query. */
    Query: {
      better: components["schemas"]["Better"] | null;
      error: components["schemas"]["Problem"] | null;
      execution: components["schemas"]["Execution"];
      /** @description The first 20 nodes of its sources that have failed. Its results lack their rows. */
      failed_sources: string[];
      /**
       * Format: int64
       * @description Queries with the same number share operators, and one reservation. Null if it runs alone.
       */
      group: number | null;
      /**
       * Format: int64
       * @description It is never given again.
       */
      id: number;
      metrics: components["schemas"]["Metrics"] | null;
      moves: components["schemas"]["Moves"] | null;
      name: string;
      on_missing: components["schemas"]["OnMissing"];
      /** @description The id of its placement, while it runs. */
      placement: string | null;
      query: string;
      /** @description All that it was submitted with. */
      request: components["schemas"]["PlanRequest"];
      requirements: components["schemas"]["Requirements"];
      state: components["schemas"]["QueryState"];
      strategy: string;
    };
    /** @description A query's logical operators. */
    QueryPlan: {
      name: string;
      /** @description What the rates assume. */
      notes: string[];
      query: string;
      /** @description The node that gets the result. */
      sink: string;
      steps: components["schemas"]["Step"][];
    };
    /**
     * @description Whether a query holds a placement. Later releases may add states.
     * @enum {string}
     */
    QueryState: "running" | "waiting";
    /** @description Why there is no valid placement. */
    Refusal: {
      /** @description True if none exists; false if the search gave up. */
      proven: boolean;
      reason: string;
      remedy: string;
      /**
       * Format: double
       * @description How much finds no room. Null if that has no bound.
       */
      short_by: number | null;
    };
    RefusedNode: {
      node: string;
      reason: string;
    };
    /** @description Something that has happened to a node or a link of the query. */
    Repair: {
      /**
       * Format: int64
       * @description In milliseconds since 1970.
       */
      at_ms: number;
      cause: string;
      /** @description Whether the query has yet to run on a plan that takes it in. */
      is_open: boolean;
      kind: components["schemas"]["RepairKind"] | null;
      node: string;
      /**
       * Format: int64
       * @description From `at_ms` until such a plan ran. Null if none was needed.
       */
      took_ms: number | null;
    };
    /**
     * @description Later releases may add kinds.
     * @enum {string}
     */
    RepairKind:
      "node-lost" | "node-back" | "restart" | "link-cut" | "link-back" | "no-route" | "overload";
    /** @description A topology as it would be read. */
    Replacement: {
      /** @description Whether the present topology has changes, which would end with it. */
      drops_changes: boolean;
      first_links: components["schemas"]["Link"][];
      /** @description The first 100, also of a large topology. */
      first_nodes: components["schemas"]["Node"][];
      queries: components["schemas"]["Effects"];
      topology: components["schemas"]["Topology"];
    };
    /** @description The objective and the rules that a request named. */
    Requirements: {
      /** @description Whether each child of a tree's aggregator has a second parent. */
      backup: boolean | null;
      /** @description A node's two parents differ in this column. */
      failure_domain: string | null;
      /** @description Between nodes that differ in this column, only what is merged from two or more sources may travel. */
      keep_raw_within: string | null;
      /**
       * Format: double
       * @description The largest share of the sources that one aggregator may have behind it.
       */
      max_share: number | null;
      objective: components["schemas"]["Objective"] | null;
      /**
       * Format: double
       * @description For the price of a tree's traffic, the bytes a second in one unit of load; 100 by default.
       */
      row_bytes: number | null;
      /**
       * Format: double
       * @description The mean latency that another objective may add; 1% of the mean direct latency by default.
       */
      within_ms: number | null;
    };
    /** @description Sums over all running queries. */
    Reserved: {
      /**
       * Format: double
       * @description Rows per second that arrive at nodes.
       */
      load: number;
      /** Format: int64 */
      slots: number;
      /**
       * Format: double
       * @description Summed over the links.
       */
      traffic_bytes_per_s: number;
    };
    /** @description A column of a result. */
    ResultColumn: {
      /** @description As the query calls it. */
      name: string;
      /** @description `start` or `end` of a window, `key`, `count` or `value`. */
      role: string | null;
      /** @description As in a schema. */
      type: string | null;
    };
    /** @description From when the last source closed a window, or a source sent a row, until the sink had the result. */
    ResultLatency: {
      /** Format: double */
      max_ms: number | null;
      /** Format: double */
      p50_ms: number | null;
      /**
       * Format: double
       * @description The plan's slowest route.
       */
      predicted_max_ms: number | null;
      /**
       * Format: double
       * @description The plan's mean route.
       */
      predicted_mean_ms: number | null;
      /**
       * Format: int32
       * @description How many of the latest results were measured.
       */
      sample_count: number;
    };
    /** @description A stretch of a query's results. */
    ResultPage: {
      /** @description In the order of the cells. */
      columns: components["schemas"]["ResultColumn"][];
      /**
       * Format: int32
       * @description It changes when the history starts anew, as after an edit of the columns or a restart. While it
       *     is 0 there is none, and the rows are the execution's `latest`.
       */
      edition: number;
      /**
       * Format: int64
       * @description How many more are written, and here or on their way.
       */
      more: number;
      /**
       * Format: int64
       * @description The `from` of the next page.
       */
      next: number;
      /** @description The oldest first. */
      rows: components["schemas"]["NumberedRow"][];
    };
    ResultRow: {
      /** @description As text, cut short if long. NULL is null. */
      cells: (string | null)[];
      /** @description The sources that its window misses. */
      missing: string[];
    };
    /** @description What the sink has written. */
    Results: {
      columns: string[];
      /** @description The latest stretches of windows that miss a source. */
      gaps: components["schemas"]["Gap"][];
      /**
       * Format: int64
       * @description Those of them from windows that miss a source.
       */
      incomplete_rows: number;
      /** @description The last few rows, the newest last. */
      latest: components["schemas"]["ResultRow"][];
      /**
       * Format: int64
       * @description Rows that were not written, because the server refuses them for good.
       */
      refused_rows: number;
      /**
       * Format: int64
       * @description The number of the last revision that was written whole; 0 if none was.
       */
      revision: number;
      /** Format: int64 */
      rows: number;
      /**
       * Format: int64
       * @description When the last row was written, in milliseconds since 1970.
       */
      written_at_ms: number | null;
    };
    /** @description The data of a `change` event. Both count from the coordinator's start. */
    Revisions: {
      /**
       * Format: int64
       * @description It grows with every event.
       */
      revision: number;
      /** Format: int64 */
      topology_revision: number;
    };
    /**
     * @description A node's part in a placement. In a query's, an aggregator is any node that works on what it receives.
     * @enum {string}
     */
    Role: "idle" | "source" | "forwarder" | "aggregator" | "sink";
    /** @description The way of one copy of a source's stream. */
    Route: {
      copy: number;
      /** Format: double */
      latency_ms: number;
      nodes: string[];
      reason: string;
      rule: string;
      /** @description The id of the source's operator. */
      source: number;
    };
    Rule: {
      description: string;
      name: string;
      /** @description The assignment rules that no policy may have beside it. */
      opposes: string[];
      phase: components["schemas"]["Phase"];
    };
    Sink: {
      name: string;
      node: string;
      /** @description Its kind, such as `postgres`, or `print`. */
      output: string;
    };
    /** @description One source. Its counts are those of its node's latest worker, and with a journal those of the earlier ones too. */
    SourceFigures: {
      /**
       * Format: int64
       * @description How far its worker's clock is ahead of the median of all clocks.
       */
      clock_skew_ms: number | null;
      /**
       * Format: int64
       * @description Their timestamp was further ahead of the clock than `max_future_ms`.
       */
      future: number;
      /** Format: int64 */
      late: number;
      /**
       * Format: int64
       * @description They were needed, and its journal no longer held them.
       */
      lost: number;
      /** Format: int64 */
      malformed: number;
      /** @description Its node's id, with `#2` and so on for a stream's further sources there. */
      name: string;
      node: string;
      /** Format: double */
      predicted_rate: number;
      /**
       * Format: double
       * @description Rows per second.
       */
      rate: number | null;
      /** @description Why its rows do not arrive, or move no watermark. */
      reason: string | null;
      /**
       * Format: int64
       * @description Well-formed ones, late and untimed ones too.
       */
      rows: number;
      state: components["schemas"]["SourceState"];
      /** Format: int32 */
      step: number;
      stream: string;
      /**
       * Format: int64
       * @description Their timestamp is NULL or negative, so they are in no window.
       */
      untimed: number;
      /**
       * Format: int64
       * @description It has sent all its rows before this time. Null if no window reads it.
       */
      watermark_ms: number | null;
    };
    /**
     * @description A pending source has not been reported yet, the node of an absent one has failed, and windows do not wait for one that is idle or lags.
     * @enum {string}
     */
    SourceState: "pending" | "reading" | "idle" | "lagging" | "ended" | "absent";
    /** @description A stretch of the SQL that was sent. */
    Span: {
      /** @description In characters, from 1. */
      column: number;
      /** @description Equal to `start` where something is missing. */
      end: number;
      /** @description From 1. */
      line: number;
      /** @description In UTF-16 units, from 0. */
      start: number;
    };
    Step: {
      /** @description The positions of the steps that it reads. */
      inputs: number[];
      kind: string;
      /**
       * Format: double
       * @description Rows per second.
       */
      rate: number;
      text: string;
    };
    /** @description Its results and its last figures can be read for an hour. */
    StoppedQuery: {
      /** Format: int64 */
      id: number;
      /** @description Submitting this starts it anew. */
      request: components["schemas"]["PlanRequest"];
      /**
       * Format: int64
       * @description In milliseconds since 1970.
       */
      stopped_at_ms: number;
    };
    /** @description A way to build a tree. */
    Strategy: {
      description: string;
      keeps_limits: boolean;
      name: string;
      places_queries: boolean;
    };
    Stream: {
      /** @description The kinds of its sources, such as `mqtt`. */
      inputs: string[];
      name: string;
      /**
       * Format: double
       * @description Rows per second.
       */
      rate: number;
      schema: components["schemas"]["Column"][];
      /** @description Those on nodes that have not failed. */
      source_count: number;
    };
    Tier: {
      name: string;
      node_count: number;
    };
    /** @description The network, its streams and its load. */
    Topology: {
      /** @description The nodes' columns that a rule can name. */
      columns: string[];
      /** @description Whether `nodes` and `links` are filled in: up to 500 nodes and 5,000 links. */
      complete: boolean;
      /** @description The first hundred queries that the scenario brings. None is submitted by itself. */
      examples: components["schemas"]["Example"][];
      failed: string[];
      /** @description Of the files that it was read from. Changes leave it as it is. */
      fingerprint: string;
      has_positions: boolean;
      /** @description Whether those are longitudes and latitudes. */
      is_on_globe: boolean;
      /** @description Whether its queries are placed, and never run. */
      is_plan_only: boolean;
      link_count: number;
      links: components["schemas"]["Link"][];
      name: string;
      network: components["schemas"]["NetworkKind"];
      node_count: number;
      nodes: components["schemas"]["Node"][];
      reserved: components["schemas"]["Reserved"];
      /** @description The node that a tree leads to. */
      sink: string | null;
      sinks: components["schemas"]["Sink"][];
      streams: components["schemas"]["Stream"][];
      /** @description Those that queries can look rows up in. */
      tables: components["schemas"]["LookupTable"][];
      tiers: components["schemas"]["Tier"][];
      /** Format: int64 */
      topology_revision: number;
      warnings: string[];
    };
    /**
     * @description A scenario, a graph, or a table of the nodes, the links or the measured latencies. Only the last has those.
     * @enum {string}
     */
    TopologyFormat: "yaml" | "json" | "graphml" | "nodes" | "links" | "latencies";
    /** @description The command line's limits of the same names. */
    TreeLimits: {
      /** Format: double */
      headroom?: number | null;
      /** Format: double */
      hop_cost_ms?: number | null;
      /** Format: int32 */
      max_aggregators?: number | null;
      /** Format: int32 */
      max_depth?: number | null;
      no_split?: boolean | null;
    };
    TreeNode: {
      child_count: number;
      /** Format: int32 */
      depth: number;
      /** Format: double */
      latency_ms: number;
      /** Format: double */
      load: number;
      /** @description Several if its stream is split. */
      parents: string[];
      role: components["schemas"]["Role"];
    };
    /** @description The texts of the files that the command line would read, and its flags of the same names. */
    Upload: {
      /** @description Whether all these texts are the files' bytes in Base64, so that any encoding and any kind of file can be sent. */
      base64?: boolean | null;
      /** Format: double */
      capacity?: number | null;
      /** @description From a field, such as `capacity`, to the column that holds it. */
      columns?: {
        [key: string]: string;
      } | null;
      /** @description `point` or `comma`. */
      decimal?: string | null;
      /** Format: double */
      km_per_ms?: number | null;
      links?: string | null;
      measured_only?: boolean | null;
      /** @description What messages call it. */
      name?: string | null;
      /** @description Whether to take a scenario that names files or addresses which are not allowed. Its queries are then placed, and never run. */
      or_plan_only?: boolean | null;
      /** @description `nodes`, `matrix`, `pairs` or `links`. */
      read_as?: string | null;
      real_zeros?: boolean | null;
      rtt?: string | null;
      segment?: string | null;
      sink?: string | null;
      /** Format: double */
      site_latency_ms?: number | null;
      streams?: string | null;
      /** @description The texts of the tables that a scenario names, by its own paths. */
      tables?: {
        [key: string]: string;
      } | null;
      /**
       * @description A topology of any kind.
       * @example id,x,y
       *     sink,0,0
       *     camera,3,4
       */
      text: string;
      /** @description `ms`, `s` or `us`. */
      unit?: string | null;
      /** Format: double */
      weight?: number | null;
    };
    /** @description All the places where a tree or a plan breaks one rule. */
    Violation: {
      /** @description How often it is broken. */
      count: number;
      /** @description The first few places, in words. */
      examples: string[];
      /** @description The rule. */
      kind: string;
    };
    /** @description A node where the placement's map has it. */
    Waypoint: {
      id: string;
      /** Format: double */
      x: number;
      /** Format: double */
      y: number;
    };
    Why: {
      reason: string;
      /** @description The nodes that the rule would have preferred. */
      refused: components["schemas"]["RefusedNode"][];
      rule: string;
    };
    /** @description A node's worker. Its figures are those of its last report, and null until there are any. */
    Worker: {
      /** @description Where other workers reach it. */
      address: string;
      /**
       * Format: double
       * @description The seconds that its operators compute in a second.
       */
      busy_share: number | null;
      /**
       * Format: double
       * @description Null if unlimited.
       */
      capacity: number | null;
      /**
       * Format: int64
       * @description How far its clock is ahead of the median of all clocks.
       */
      clock_skew_ms: number | null;
      coordinate: components["schemas"]["Coordinate"] | null;
      /** @description Whether plans avoid its node: since it was failed by hand, is gone, or is held down. */
      failed: boolean;
      /**
       * Format: int64
       * @description How often it reports while it is idle.
       */
      heartbeat_ms: number;
      /**
       * Format: double
       * @description The rows per second that arrive.
       */
      load: number | null;
      /**
       * Format: double
       * @description The capacity that plans assume since an overload.
       */
      lowered_capacity: number | null;
      /** Format: int64 */
      memory_bytes: number | null;
      node: string;
      /** @description Whether it has had too much for ten seconds on end. */
      overloaded: boolean;
      peers: components["schemas"]["WorkerPeer"][];
      /**
       * Format: double
       * @description What the running queries have reserved.
       */
      predicted_load: number;
      state: components["schemas"]["WorkerState"];
    };
    /** @description The way from a worker to another. */
    WorkerPeer: {
      /** @description Whether plans avoid it. */
      cut: boolean;
      /**
       * Format: double
       * @description Half the round trip.
       */
      latency_ms: number | null;
      node: string;
      /**
       * Format: double
       * @description The topology's.
       */
      predicted_latency_ms: number | null;
      /** @description Why no connection can be opened. */
      reason: string | null;
      /**
       * Format: int64
       * @description Since it last answered.
       */
      silent_ms: number;
    };
    /**
     * @description Whether a worker reports. A silent one is late, or has not been heard since the coordinator's start.
     * @enum {string}
     */
    WorkerState: "alive" | "silent" | "gone";
    Workers: {
      /** @description By node. */
      workers: components["schemas"]["Worker"][];
    };
    /** @description A node, and what its failure cuts off until the tree or the plan is repaired. */
    WorstFailure: {
      /** @description Its id. */
      node: string;
      /** @description How many sources, its own included. In a tree, a split stream counts by its parts' shares. */
      sources: number;
    };
  };
  responses: never;
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
  apply: {
    parameters: {
      query?: {
        /** @description Whether to stop the queries that the file lacks; false by default. */
        prune?: boolean;
      };
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Upload"];
        "text/plain": string;
      };
    };
    responses: {
      /** @description It is stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Applied"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  try_applying: {
    parameters: {
      query?: {
        /** @description Whether to stop the queries that the file lacks; false by default. */
        prune?: boolean;
      };
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Upload"];
        "text/plain": string;
      };
    };
    responses: {
      /** @description It would succeed. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Applied"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  compare: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["ComparisonRequest"];
      };
    };
    responses: {
      /** @description An entry for each, in order. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Comparison"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  events: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description Server-sent events. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "text/event-stream": components["schemas"]["Revisions"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  health: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description It does. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Health"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  dry_run: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["PlanRequest"];
      };
    };
    responses: {
      /** @description It fits. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Placement"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_placement: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        /** @example q1 */
        id: string;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The placement. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Placement"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_map: {
    parameters: {
      query?: {
        x0?: number;
        y0?: number;
        x1?: number;
        y1?: number;
        /** @description The columns of the density grid, and its rows; 128 by default. */
        cells_per_side?: number;
        /** @description The most nodes, and the most links; 1,500 by default. */
        budget?: number;
      };
      header?: never;
      path: {
        /** @example q1 */
        id: string;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The map. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Map"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  download_plan: {
    parameters: {
      query?: {
        /** @description `json` by default. */
        format?: components["schemas"]["FileFormat"];
      };
      header?: never;
      path: {
        /** @example q1 */
        id: string;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description An attachment. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": unknown;
          "image/svg+xml": string;
          "text/csv": string;
          "text/html": string;
          "text/vnd.graphviz": string;
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  list_policies: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description All of them. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Policies"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  add_policy: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["NewPolicy"];
      };
    };
    responses: {
      /** @description It is stored. */
      201: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Policy"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  replace_policy: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        /** @example wide-tree */
        name: string;
      };
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["NewPolicy"];
      };
    };
    responses: {
      /** @description It is stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Policy"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  delete_policy: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        /** @example wide-tree */
        name: string;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description It is gone. */
      204: {
        headers: {
          [name: string]: unknown;
        };
        content?: never;
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  list_queries: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description All of them. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Queries"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  submit_query: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["PlanRequest"];
      };
    };
    responses: {
      /** @description It is stored. */
      201: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Query"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_query: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The query. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Query"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  edit_query: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["PlanRequest"];
      };
    };
    responses: {
      /** @description It is stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Query"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  stop_query: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description It is gone. */
      204: {
        headers: {
          [name: string]: unknown;
        };
        content?: never;
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_execution: {
    parameters: {
      query?: {
        /** @description Whether a query that was stopped lately gives its last figures, and not 404. */
        stopped?: boolean;
      };
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description How it stands. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ExecutionDetail"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  improve_query: {
    parameters: {
      query?: never;
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Improvement"];
      };
    };
    responses: {
      /** @description The query, moved or not. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Query"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_results: {
    parameters: {
      query?: {
        /** @description The number of the first. Without it, the newest. */
        from?: number;
        /** @description 100 by default. */
        limit?: number;
      };
      header?: never;
      path: {
        id: number;
      };
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The rows. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ResultPage"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  parse_query: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["PlanRequest"];
      };
    };
    responses: {
      /** @description The query is sound. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["QueryPlan"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  ready: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description It leads. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Health"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_topology: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The topology. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Topology"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  put_topology: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Upload"];
        "text/plain": string;
      };
    };
    responses: {
      /** @description It is stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Changed"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  change_topology: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        /**
         * @example [
         *       {
         *         "id": "tower",
         *         "op": "drain-node"
         *       }
         *     ]
         */
        "application/json": {
          [key: string]: unknown;
        }[];
      };
    };
    responses: {
      /** @description They are stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Changed"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  try_topology: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Upload"];
        "text/plain": string;
      };
    };
    responses: {
      /** @description It would succeed. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Replacement"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  set_failure: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody: {
      content: {
        "application/json": components["schemas"]["Failure"];
      };
    };
    responses: {
      /** @description It is stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Changed"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  download_topology: {
    parameters: {
      query?: {
        /** @description `yaml` by default. */
        format?: components["schemas"]["TopologyFormat"];
      };
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description An attachment. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "text/plain": string;
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_measurements: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The measurements. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Measurements"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  adopt_measurements: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description They are stored. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Changed"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  try_adopting: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description It would succeed. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Adoption"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  get_node: {
    parameters: {
      query: {
        /**
         * @description It is no part of the path, since it is any text, and clients would drop `..` from that.
         * @example cloud
         */
        id: string;
        /** @description The node as this placement has it, in place of all running queries. */
        placement?: string;
      };
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The node. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["NodeDetail"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  list_nodes: {
    parameters: {
      query?: {
        offset?: number;
        /** @description 100 by default. */
        limit?: number;
        /** @description Only the nodes whose id contains this, in any letter case and without the blanks around it. */
        search?: string;
        /** @description By default they are in the topology's order, after the one whose id is the search. */
        sort?: components["schemas"]["NodeOrder"];
        descending?: boolean;
      };
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description The nodes. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["NodePage"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  list_workers: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description All of them. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["Workers"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
  metrics: {
    parameters: {
      query?: never;
      header?: never;
      path?: never;
      cookie?: never;
    };
    requestBody?: never;
    responses: {
      /** @description OpenMetrics text. */
      200: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/openmetrics-text": string;
        };
      };
      /** @description The request was refused, and nothing has changed. */
      503: {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
      /** @description The request was refused, and nothing has changed. */
      "4XX": {
        headers: {
          [name: string]: unknown;
        };
        content: {
          "application/json": components["schemas"]["ErrorBody"];
        };
      };
    };
  };
}
