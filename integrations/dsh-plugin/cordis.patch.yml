- insert:
    - id: mcp-ouroboros
      name: "@deepseek-ai/dsh-mcp-client"
      config:
        serverName: ouroboros
        transport: stdio
        command: ouroboros
        args: [mcp, serve]
        toolCallTimeoutMs: 600000
        env:
          OUROBOROS_CALLER: dsh
          DSH_HOME: !!js process.env.DSH_HOME ?? ''
          DEEPSEEK_API_KEY: !!js process.env.DEEPSEEK_API_KEY ?? ''
