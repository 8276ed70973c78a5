// Adds `/ooo …` to OpenCode's commands. `ouroboros setup` installs this file.
type Config = { command?: Record<string, { template: string; description: string }> };

export const Ouroboros = async () => ({
  config: async (config: Config): Promise<void> => {
    config.command ??= {};
    config.command.ooo ??= { template: "ooo $ARGUMENTS", description: "Ouroboros: interview, auto, run, help" };
  },
});
