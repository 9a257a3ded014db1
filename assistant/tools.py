from assistant.agent.dialogue import AskUser, ReportOutcome
from assistant.agent.files import ReadFile, WriteFile

TOOLS = [AskUser, ReportOutcome, ReadFile, WriteFile]
