import { answer, api } from "../api/client.ts";
import { renew } from "../state/plans.ts";
import { Download } from "../ui/Download.tsx";

const FORMATS = { json: "JSON", csv: "CSV", dot: "DOT", svg: "SVG", html: "HTML" };

export function PlanDownload({ id, isStale }: { id: string; isStale: boolean }) {
  const make = async (format: keyof typeof FORMATS): Promise<[string, Blob]> => {
    const params = { path: { id }, query: { format } };
    return [
      `plan.${format}`,
      await answer(api.GET("/api/v1/placements/{id}/plan", { params, parseAs: "blob" })),
    ];
  };
  const hindrance = isStale ? "This plan is out of date" : undefined;
  return <Download formats={FORMATS} make={make} of={id} hindrance={hindrance} retry={renew} />;
}
