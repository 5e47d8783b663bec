"""One agent in each framework, run as its own program: `programs.py NAME MODEL_URL SESSION...`."""

import asyncio
import sys

import hindlog

QUESTIONS = {"monday": "I live in Trondheim.", "tuesday": "What is the weather at home?"}


def get_weather(city: str) -> str:
    """Returns the weather in a city."""
    if city == "Atlantis":
        raise ValueError("no such city")
    return "rain"


def langgraph_model(url):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="small", base_url=url, api_key="unused")


def langgraph_with_memory_tools(url, sessions):
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolRetryMiddleware
    from langgraph.config import get_store
    from langgraph.store.memory import InMemoryStore

    def save_memory(key: str, text: str) -> str:
        """Stores a fact."""
        get_store().put(("user", "u1"), key, {"text": text})
        return "saved"

    def load_memory(key: str) -> str:
        """Returns a stored fact."""
        return get_store().get(("user", "u1"), key).value["text"].upper()

    log = hindlog.open().instrument("langgraph")
    store = log.watch_store(InMemoryStore())
    tools = [save_memory, load_memory, get_weather]
    middleware = [ToolRetryMiddleware(max_retries=0)]
    agent = create_agent(langgraph_model(url), tools, store=store, name="helper", middleware=middleware)
    for session in sessions:
        agent.invoke({"messages": [("user", QUESTIONS[session])]}, {"configurable": {"thread_id": session}})


def langgraph_with_memory_in_a_node(url, sessions, gives_memory_to_model=True):
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.store.memory import InMemoryStore

    async def respond(state, *, store):
        memories = [item.value["text"] for item in await store.asearch(("user",)) if gives_memory_to_model]
        await store.aput(("user", "u1"), "said", {"type": "user", "text": state["messages"][-1].content})
        return {"messages": await langgraph_model(url).ainvoke([("system", str(memories)), *state["messages"]])}

    log = hindlog.open().instrument("langgraph", agent="helper")
    store = log.watch_store(InMemoryStore())
    graph = StateGraph(MessagesState).add_node(respond).add_edge(START, "respond").compile(store=store)
    for session in sessions:
        config = {"configurable": {"thread_id": session}}
        asyncio.run(graph.ainvoke({"messages": [("user", QUESTIONS[session])]}, config))


def langgraph_that_ignores_its_memory(url, sessions):
    langgraph_with_memory_in_a_node(url, sessions, gives_memory_to_model=False)


def openai_agents(url, sessions):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_trace_processors
    from openai import AsyncOpenAI

    set_trace_processors([])  # The default one uploads to OpenAI.
    log = hindlog.open().instrument("openai-agents")
    model = OpenAIChatCompletionsModel("small", AsyncOpenAI(base_url=url, api_key="unused"))
    agent = Agent("helper", model=model, tools=[function_tool(get_weather)])
    for session in sessions:
        with log.session(session, agent="helper"):
            Runner.run_sync(agent, QUESTIONS[session])


def pydantic_ai(url, sessions):
    from pydantic_ai import Agent, ModelRetry
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    hindlog.open().instrument("pydantic-ai")
    agent = Agent(OpenAIChatModel("small", provider=OpenAIProvider(base_url=url, api_key="unused")), name="helper")

    @agent.tool_plain(name="get_weather")
    def weather(city: str) -> str:
        try:
            return get_weather(city)
        except ValueError as error:
            raise ModelRetry(str(error)) from error

    for session in sessions:
        agent.run_sync(QUESTIONS[session], conversation_id=session)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], sys.argv[3:])
