// Submits the statements of one file, and waits for their job. Each ends with a line that ends in ";".
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;

public class Run {
    public static void main(String[] arguments) throws Exception {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inStreamingMode());
        // Flink runs inside this process, and no other host needs to reach it.
        for (String key : new String[] {"rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host"}) {
            tables.getConfig().set(key, "localhost");
        }
        StatementSet inserts = tables.createStatementSet();
        String text = Files.readString(Path.of(arguments[0])).replaceAll("(?md)^--.*\n", "");
        for (String untrimmed : text.split(";\n")) {
            String statement = untrimmed.replace("EXECUTE STATEMENT SET BEGIN\n", "").strip();
            Matcher setting = Pattern.compile("SET '(.*)' = '(.*)'").matcher(statement);
            if (setting.matches()) {
                tables.getConfig().set(setting.group(1), setting.group(2));
            } else if (statement.startsWith("INSERT")) {
                inserts.addInsertSql(statement);
            } else if (statement.startsWith("CREATE")) {
                tables.executeSql(statement);
            }
        }
        inserts.execute().await();
    }
}
