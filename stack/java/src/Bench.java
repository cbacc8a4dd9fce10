import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.flowable.common.engine.impl.async.AsyncTaskExecutorConfiguration;
import org.flowable.common.engine.impl.async.DefaultAsyncTaskExecutor;
import org.flowable.common.engine.impl.cfg.TransactionState;
import org.flowable.common.engine.impl.context.Context;
import org.flowable.common.engine.impl.interceptor.CommandContext;
import org.flowable.engine.ProcessEngine;
import org.flowable.engine.TaskService;
import org.flowable.engine.impl.cfg.ProcessEngineConfigurationImpl;
import org.flowable.job.service.JobHandler;
import org.flowable.job.service.impl.asyncexecutor.AsyncJobExecutorConfiguration;
import org.flowable.job.service.impl.asyncexecutor.DefaultAsyncJobExecutor;
import org.flowable.job.service.impl.persistence.entity.JobEntity;
import org.flowable.variable.api.delegate.VariableScope;

/** What the benchmarks run and time inside Flowable's own JVM. Every time is in seconds. */
public final class Bench {
    private static final int QUEUE = 100_000; // so that no job is turned away and has to be acquired again

    private final ProcessEngineConfigurationImpl configuration;
    private final TaskService tasks;
    private final Map<String, Double> committed = new ConcurrentHashMap<>();
    private final Semaphore commits = new Semaphore(0);
    private DefaultAsyncTaskExecutor workers;

    public Bench(Object engine) {
        configuration = (ProcessEngineConfigurationImpl) ((ProcessEngine) engine).getProcessEngineConfiguration();
        tasks = configuration.getTaskService();
        configuration.addJobHandler(new Reassign());
    }

    /** Gives each [task, person] out, and returns how long all of them took. */
    public double assign(List<List<String>> choices, int threads, int perTransaction) throws Exception {
        List<Callable<Object>> transactions = new ArrayList<>();
        for (int first = 0; first < choices.size(); first += perTransaction) {
            List<List<String>> some = choices.subList(first, Math.min(first + perTransaction, choices.size()));
            Runnable calls = () -> some.forEach(choice -> tasks.setAssignee(choice.get(0), choice.get(1)));
            transactions.add(Executors.callable(perTransaction == 1 ? calls : () -> inOneTransaction(calls)));
        }
        return timed(transactions, threads);
    }

    /** Completes the tasks as fast as it can. */
    public double completeAll(List<String> ids, int threads) throws Exception {
        return timed(ids.stream().map(id -> Executors.callable(() -> tasks.complete(id))).toList(), threads);
    }

    /** Completes the tasks at a steady rate, and returns how long each call took. */
    public List<Double> completeSteadily(List<String> ids, int perSecond) throws InterruptedException {
        List<Double> took = new ArrayList<>();
        long first = System.nanoTime();
        for (String id : ids) {
            long planned = first + took.size() * 1_000_000_000L / perSecond;
            TimeUnit.NANOSECONDS.sleep(planned - System.nanoTime());
            tasks.complete(id);
            took.add((System.nanoTime() - planned) / 1e9); // so that a stall counts for each call that it delays
        }
        return took;
    }

    /** Starts the async executor, anew if it runs. With the global lock it acquires and moves its jobs in bulk. */
    public void startExecutor(int threads, int perAcquisition, int waitMillis, boolean globalLock) {
        DefaultAsyncJobExecutor executor = (DefaultAsyncJobExecutor) configuration.getAsyncExecutor();
        if (workers != null) {
            executor.shutdown();
            workers.shutdown();
        }
        AsyncJobExecutorConfiguration settings = executor.getConfiguration();
        settings.setMaxTimerJobsPerAcquisition(perAcquisition);
        settings.setMaxAsyncJobsDuePerAcquisition(perAcquisition);
        settings.setDefaultTimerJobAcquireWaitTime(Duration.ofMillis(waitMillis));
        // A timer that is due goes straight to the workers, so looking for other jobs more often would only cost time.
        settings.setDefaultAsyncJobAcquireWaitTime(Duration.ofSeconds(1));
        settings.setGlobalAcquireLockEnabled(globalLock);
        settings.setTimerLockPollRate(Duration.ofMillis(1));
        AsyncTaskExecutorConfiguration pool = new AsyncTaskExecutorConfiguration();
        pool.setCorePoolSize(threads);
        pool.setMaxPoolSize(threads);
        pool.setQueueSize(QUEUE);
        pool.setThreadNamePrefix("bench-job-");
        workers = new DefaultAsyncTaskExecutor(pool);
        workers.start();
        executor.setTaskExecutor(workers);
        executor.start();
    }

    /** Waits for this many jobs, or gives up. Returns when each one's task was committed, since the epoch. */
    public Map<String, Double> awaitJobs(int count, int patience) throws InterruptedException {
        commits.tryAcquire(count, patience, TimeUnit.SECONDS);
        Map<String, Double> times = new HashMap<>(committed);
        committed.clear();
        return times;
    }

    private void inOneTransaction(Runnable calls) {
        configuration.getCommandExecutor().execute(context -> {
            calls.run();
            return null;
        });
    }

    private static double timed(List<Callable<Object>> work, int threads) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(threads);
        try {
            long began = System.nanoTime();
            for (Future<Object> done : pool.invokeAll(work)) {
                done.get();
            }
            return (System.nanoTime() - began) / 1e9;
        } finally {
            pool.shutdown();
        }
    }

    /** Its job's configuration is "task person". */
    private final class Reassign implements JobHandler {
        @Override
        public String getType() {
            return "reassign";
        }

        @Override
        public void execute(JobEntity job, String choice, VariableScope scope, CommandContext context) {
            String[] words = choice.split(" ");
            tasks.setAssignee(words[0], words[1]);
            Context.getTransactionContext().addTransactionListener(TransactionState.COMMITTED, after -> {
                Instant now = Instant.now();
                committed.put(words[0], now.getEpochSecond() + now.getNano() / 1e9);
                commits.release();
            });
        }
    }
}
