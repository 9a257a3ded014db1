from assistant.agent.dialogue import AskUser, ReportOutcome
from assistant.agent.files import EditFile, ReadFile, WriteFile
from assistant.agent.finding import ListFiles, SearchFiles
from assistant.agent.mailing import SendEmail
from assistant.agent.planning import UpdateTodo

TOOLS = [AskUser, ReportOutcome, UpdateTodo, ListFiles, SearchFiles, ReadFile, WriteFile, EditFile, SendEmail]
