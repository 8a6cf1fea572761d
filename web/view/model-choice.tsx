import type { VNode } from "preact";
import type { Session } from "../state/session.ts";

const keyOf = ({ provider, id }: { provider: string; id: string }): string => `${provider}/${id}`;

export function ModelChoice({ session }: { session: Session }): VNode | null {
  const state = session.state.value;
  if (!state) return null;
  const { model, thinkingLevel } = state;
  const current = model ? keyOf(model) : "";
  const models = session.models.value;
  const levels = session.thinkingLevels.value;
  const providers = [...new Set(models.map(({ provider }) => provider))];
  return (
    <div class="choices">
      <select
        aria-label="Model"
        value={current}
        onChange={({ currentTarget }) => {
          const chosen = models.find((one) => keyOf(one) === currentTarget.value);
          if (chosen) session.change((client) => client.setModel(chosen.provider, chosen.id));
        }}
      >
        {!models.some((one) => keyOf(one) === current) && <option value={current}>{model?.name ?? "No model"}</option>}
        {providers.map((provider) => (
          <optgroup key={provider} label={provider}>
            {models
              .filter((one) => one.provider === provider)
              .map((one) => (
                <option key={one.id} value={keyOf(one)}>
                  {one.name}
                </option>
              ))}
          </optgroup>
        ))}
      </select>
      {levels.length > 1 && (
        <select
          aria-label="Thinking level"
          value={thinkingLevel}
          onChange={({ currentTarget }) => {
            const level = levels[currentTarget.selectedIndex];
            if (level) session.change((client) => client.setThinkingLevel(level));
          }}
        >
          {levels.map((level) => (
            <option key={level} value={level}>
              Thinking: {level}
            </option>
          ))}
        </select>
      )}
    </div>
  );
}
