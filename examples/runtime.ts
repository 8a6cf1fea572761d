// Tier 2: an application that moves between sessions. The factory builds each one, for its own folder.
import {
  type CreateAgentSessionRuntimeFactory,
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
  getAgentDir,
  SessionManager,
} from "pinion-agent";

const factory: CreateAgentSessionRuntimeFactory = async ({ cwd, agentDir, sessionManager, sessionStartEvent }) => {
  const services = await createAgentSessionServices({ cwd, agentDir });
  const created = await createAgentSessionFromServices({ services, sessionManager, sessionStartEvent });
  return { ...created, services, diagnostics: services.diagnostics };
};

const cwd = process.cwd();
const runtime = await createAgentSessionRuntime(factory, {
  cwd,
  agentDir: getAgentDir(),
  sessionManager: SessionManager.create(cwd),
});

console.log((await runtime.session.run("Suggest a name for this project.")).text);

// Ask the same question again, in a copy that has not seen the first answer.
const [question] = runtime.session.getUserMessagesForForking();
if (question) {
  await runtime.fork(question.entryId);
  console.log((await runtime.session.run(question.text)).text);
}
await runtime.dispose();
