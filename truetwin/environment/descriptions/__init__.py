"""What an agent is told about a tool: a sentence, and a schema that informs and is never checked.

Nothing here says that the application is a stand-in, and nothing shows the data of an entity.
"""
