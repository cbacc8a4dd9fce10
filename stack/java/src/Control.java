import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Executors;

/** The control port: makes the calls that stack/client.py posts, on any engine. */
final class Control {
    private static final Gson JSON = new GsonBuilder().serializeNulls().create();

    private final Object engine;
    private final Object forwarder;
    private final JsonObject settings;
    private Object bench;

    private static final class RollBack extends RuntimeException {}

    Control(Object engine, Object forwarder, JsonObject settings) {
        this.engine = engine;
        this.forwarder = forwarder;
        this.settings = settings;
    }

    static JsonObject readSettings() throws IOException {
        return JSON.fromJson(Files.readString(Path.of("host.json")), JsonObject.class);
    }

    /** A class that the vendors keep in different packages. */
    static Class<?> internal(JsonObject settings, String name) throws ClassNotFoundException {
        boolean flowable = settings.get("vendor").getAsString().equals("flowable");
        return Class.forName((flowable ? "org.flowable.common" : "org.activiti") + ".engine.impl." + name);
    }

    void serve() throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), settings.get("port").getAsInt());
        HttpServer server = HttpServer.create(address, 1024);
        server.setExecutor(Executors.newFixedThreadPool(16));
        // A call can run any code, so the path is a secret that other users of the machine do not have.
        server.createContext("/" + settings.get("secret").getAsString(), this::answer);
        server.start();
    }

    /** Not a chain of calls: the new task has to be handed back to the service. */
    public Object standaloneTask(String name, String assignee) throws Throwable {
        Object service = Calls.call(engine, "getTaskService");
        Object task = Calls.call(service, "newTask");
        Calls.call(task, "setName", name);
        Calls.call(task, "setAssignee", assignee);
        Calls.call(service, "saveTask", task);
        return task;
    }

    /** A subtask with no execution, which is how applications add a signer to a step. */
    public Object addedTask(String parentId, String assignee) throws Throwable {
        Object service = Calls.call(engine, "getTaskService");
        Object parent = Calls.call(Calls.call(Calls.call(service, "createTaskQuery"), "taskId", parentId), "singleResult");
        Object task = Calls.call(service, "newTask");
        for (String field : new String[] {"Name", "ProcessInstanceId", "ProcessDefinitionId", "TenantId"}) {
            Calls.call(task, "set" + field, Calls.call(parent, "get" + field));
        }
        Calls.call(task, "setParentTaskId", parentId);
        Calls.call(service, "saveTask", task);
        Calls.call(service, "setAssignee", Calls.call(task, "getId"), assignee);
        return task;
    }

    /** Saves starting a JVM for each level. */
    public void setHistoryLevel(String name) throws Throwable {
        Object level = Calls.call(internal(settings, "history.HistoryLevel"), "getHistoryLevelForKey", name);
        Object configuration = Calls.call(engine, "getProcessEngineConfiguration");
        Calls.call(configuration, "setHistoryLevel", level);
        try {
            Calls.call(Calls.call(configuration, "getHistoryManager"), "setHistoryLevel", level);
        } catch (NoSuchMethodException readsTheConfiguration) {
            // Only Activiti 6 and 7 keep a copy.
        }
    }

    /** Found by name, because it compiles against Flowable alone. */
    private synchronized Object bench() throws ReflectiveOperationException {
        if (bench == null) {
            bench = Class.forName("Bench").getConstructor(Object.class).newInstance(engine);
        }
        return bench;
    }

    private void answer(HttpExchange exchange) throws IOException {
        JsonObject answer = new JsonObject();
        try {
            String request = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
            answer.add("result", JSON.toJsonTree(Calls.encode(perform(JSON.fromJson(request, JsonObject.class)))));
        } catch (Throwable failure) {
            Throwable root = failure;
            while (root.getCause() != null) {
                root = root.getCause();
            }
            answer.add("error", JSON.toJsonTree(Map.of(
                    "java_class", failure.getClass().getName(), "message", String.valueOf(failure.getMessage()),
                    "root_class", root.getClass().getName(), "root_message", String.valueOf(root.getMessage()))));
        }
        byte[] body = JSON.toJson(answer).getBytes(StandardCharsets.UTF_8);
        try (exchange) {
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private Object perform(JsonObject request) throws Throwable {
        Object user = Calls.decode(request.get("user"));
        Calls.call(internal(settings, "identity.Authentication"), "setAuthenticatedUserId", user);
        if (!request.get("rollback").getAsBoolean()) {
            return calls(request);
        }
        Object[] result = new Object[1];
        Class<?> command = internal(settings, "interceptor.Command");
        Object doomed = Proxy.newProxyInstance(command.getClassLoader(), new Class<?>[] {command}, (self, method, arguments) -> {
            if (method.getDeclaringClass() == Object.class) {
                return method.invoke(request, arguments);
            }
            result[0] = calls(request);
            throw new RollBack();
        });
        try {
            return Calls.call(Calls.call(engine, "getManagementService"), "executeCommand", doomed);
        } catch (RollBack intended) {
            return result[0];
        }
    }

    private Object calls(JsonObject request) throws Throwable {
        String service = request.get("service").getAsString();
        Object target = switch (service) {
            case "host" -> this;
            case "bench" -> bench();
            case "forwarder" -> forwarder;
            case "configuration" -> Calls.call(engine, "getProcessEngineConfiguration");
            default -> Calls.call(engine, "get" + service.substring(0, 1).toUpperCase() + service.substring(1) + "Service");
        };
        return Calls.chain(target, request.getAsJsonArray("calls"));
    }
}
