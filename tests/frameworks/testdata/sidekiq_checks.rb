require_relative "sidekiq_jobs"
require "sidekiq/api"

# Bounds all waits together, in seconds. A worker first looks for due jobs after 10 to 15.
DEADLINE = Time.now + 90

def eventually(what)
  until (result = yield)
    abort "gave up waiting for #{what}" if Time.now > DEADLINE
    sleep 0.05
  end
  result
end

def expect(what, got, want)
  abort "#{what}: got #{got.inspect}, want #{want.inspect}" unless got == want
  puts "#{what} ... ok"
end

def result_of(id) = eventually("the result of #{id}") { Sidekiq.redis { |redis| redis.get("result:#{id}") } }

# The slow ones go first, so that their waits overlap.
due = Time.now + 2
scheduled = Now.perform_at(due)
retried = SucceedOnSecondTry.perform_async
hopeless = Hopeless.perform_async

expect "a job runs", result_of(Add.perform_async(2, 3)), "5"

ids = Sidekiq::Client.push_bulk("class" => Add, "args" => (1..100).map { |n| [n, n] })
expect "jobs in bulk run", ids.sum { |id| result_of(id).to_i }, 10_100

dead = eventually("a dead job") { Sidekiq::DeadSet.new.find_job(hopeless) }
expect "a job without retries dies", dead["error_message"], "never"

distant = Now.perform_in(3600)
Sidekiq::ScheduledSet.new.find_job(distant).delete
expect "a scheduled job can be deleted", Sidekiq::ScheduledSet.new.find_job(distant), nil

expect "a scheduled job runs when due", result_of(scheduled).to_f >= due.to_f, true
expect "a failed job is retried", result_of(retried), "2"

stats = eventually("the statistics") { Sidekiq::Stats.new.then { |s| s if s.processed >= 105 && s.failed >= 2 } }
expect "the statistics add up",
  [stats.processed, stats.failed, stats.enqueued, stats.scheduled_size, stats.retry_size, stats.dead_size, stats.processes_size],
  [105, 2, 0, 0, 0, 1, 1]

Sidekiq::ProcessSet.new.first.stop!
eventually("the worker to stop when told to") { Sidekiq::ProcessSet.new.size.zero? }
