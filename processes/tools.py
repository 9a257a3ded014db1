from assistant.agent.tool import Tool

TOOLS: list[type[Tool]] = []
