"""Every tool by name, in the order in which a model meets them."""

from memtrove.integrations.tools import reading, sessions, writing

TOOLS = {
    tool.name: tool
    for tool in (
        sessions.memory_activate,
        sessions.memory_remember,
        writing.memory_write,
        writing.memory_edit,
        reading.memory_search,
        reading.memory_recall,
        reading.memory_get,
        reading.memory_list,
        sessions.memory_workingstate,
        sessions.memory_feedback,
        writing.memory_forget,
        writing.memory_consolidate,
        reading.memory_audit,
        sessions.memory_commit,
    )
}
